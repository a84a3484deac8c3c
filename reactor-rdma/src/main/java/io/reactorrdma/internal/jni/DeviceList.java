package io.reactorrdma.internal.jni;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A copy of a struct rr_survey: what a transport finds on this machine.
 *
 * @param version of its system library; empty if that does not tell
 */
public record DeviceList(String version, List<Device> devices) {
    private static final int HEADER = 8;
    private static final int DEVICE = 168;
    private static final int MAX_DEVICES = 256;

    /** A status other than 0 says why it cannot be used. */
    public record Device(int capabilities, int status, String provider, String name) {}

    /** Slow. */
    public static DeviceList of(long table) {
        ByteBuffer bytes =
                ByteBuffer.allocateDirect(HEADER + MAX_DEVICES * DEVICE).order(ByteOrder.nativeOrder());
        Errno.check(Natives.transportDescribe(table, bytes), "list the devices");
        int version = bytes.getInt(0);
        return new DeviceList(
                version == 0 ? "" : (version >>> Short.SIZE) + "." + (version & 0xffff),
                IntStream.range(0, bytes.getInt(4))
                        .map(index -> HEADER + index * DEVICE)
                        .mapToObj(at -> new Device(
                                bytes.getInt(at),
                                bytes.getInt(at + 4),
                                Event.text(bytes, at + 8),
                                Event.text(bytes, at + 40)))
                        .toList());
    }
}
