package io.reactorrdma.endpoint;

import java.util.OptionalInt;

/** Something that an RDMA device reports by itself, outside any operation. */
public interface DeviceEvent {
    String device();

    /**
     * Returns the name that libibverbs has for it, without {@code IBV_EVENT_}: {@code PORT_ERR}, {@code PORT_ACTIVE},
     * {@code QP_ACCESS_ERR}, {@code DEVICE_FATAL} and so on.
     */
    String kind();

    /** Returns the port, if it is about one. */
    OptionalInt port();
}
