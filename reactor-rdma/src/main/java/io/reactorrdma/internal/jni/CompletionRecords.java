package io.reactorrdma.internal.jni;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** Reads the poller's array of struct rr_wc, one record at a time. */
public final class CompletionRecords {
    /** A flag: the record has an immediate. */
    public static final int IMMEDIATE = 1;

    /** A flag: a write with immediate took the receive. */
    public static final int WAS_WRITE = 1 << 1;

    /** The transport refused the work, and takes no more. */
    public static final int REFUSED = 1 << 5;

    private static final int DEVICE_STATUS = 1 << 6;
    private static final int PROVIDER_ERROR = 1 << 7;

    /** In the order of enum ibv_wc_status. */
    private static final List<String> STATUSES =
            List.of(("SUCCESS LOC_LEN_ERR LOC_QP_OP_ERR LOC_EEC_OP_ERR LOC_PROT_ERR"
                            + " WR_FLUSH_ERR MW_BIND_ERR BAD_RESP_ERR LOC_ACCESS_ERR REM_INV_REQ_ERR REM_ACCESS_ERR"
                            + " REM_OP_ERR RETRY_EXC_ERR RNR_RETRY_EXC_ERR LOC_RDD_VIOL_ERR REM_INV_RD_REQ_ERR"
                            + " REM_ABORT_ERR INV_EECN_ERR INV_EEC_STATE_ERR FATAL_ERR RESP_TIMEOUT_ERR GENERAL_ERR")
                    .split(" "));

    private static final int SIZE = 40;

    static final int BYTES = WorkRecords.CAPACITY * SIZE;

    private final ByteBuffer records;
    private int at;

    public CompletionRecords(ByteBuffer shared) {
        records = shared.slice(WorkRecords.BYTES, BYTES).order(ByteOrder.nativeOrder());
    }

    public void moveTo(int index) {
        at = index * SIZE;
    }

    public long endpointId() {
        return records.getLong(at);
    }

    public int context() {
        return records.getInt(at + 8);
    }

    public int status() {
        return records.getInt(at + 12);
    }

    public int length() {
        return records.getInt(at + 16);
    }

    public int immediate() {
        return records.getInt(at + 20);
    }

    public long source() {
        return records.getLong(at + 32);
    }

    public int flags() {
        return records.getInt(at + 24);
    }

    /** Returns a device's own account of a failure, after a space; or nothing. */
    public String deviceStatus() {
        if ((flags() & DEVICE_STATUS) == 0) {
            return (flags() & PROVIDER_ERROR) == 0 ? "" : " The provider's own code for it is " + immediate() + ".";
        }
        String name = length() < STATUSES.size() ? "IBV_WC_" + STATUSES.get(length()) : "status " + length();
        return " The device said " + name + ", with vendor code 0x" + Integer.toHexString(immediate()) + ".";
    }
}
