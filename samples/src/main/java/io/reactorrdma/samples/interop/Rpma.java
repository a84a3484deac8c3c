package io.reactorrdma.samples.interop;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Window;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** A server for librpma's clients, which expect the memory's descriptor in the private data of the accept. */
@Command(name = "rpma", description = "Serves memory to a program on librpma.")
public final class Rpma {
    private static final int LENGTH = 4096;
    private static final int DESCRIPTOR = 21;

    /** librpma's bits for: a source of reads, a target of writes, and flush for visibility. */
    private static final byte USAGE = 1 | 1 << 3 | 1 << 4;

    @Command(description = "Serves 4 KiB that start with a greeting to one client, and prints the text that it leaves.")
    void server(@Mixin Target target) {
        Region memory = Rdma.shared().allocate(LENGTH);
        memory.put(0, "Hello from Java".getBytes(UTF_8));
        target.serveOne(endpoint -> endpoint.expose(memory, Access.READ, Access.WRITE)
                .flatMap(window -> endpoint.accept(describe(window)))
                .then(endpoint.onDispose())
                .doOnCancel(() -> show(memory))
                .doOnSuccess(nothing -> show(memory)));
    }

    private static void show(Region memory) {
        String text = UTF_8.decode(memory.asByteBuffer()).toString();
        System.out.println(
                "the client left: " + text.replaceAll("(?s)\\x00.*", "").replaceAll("\\p{Cc}", "?"));
    }

    private static byte[] describe(Window window) {
        return ByteBuffer.allocate(DESCRIPTOR)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(window.address())
                .putLong(LENGTH)
                .putInt((int) window.key())
                .put(USAGE)
                .array();
    }
}
