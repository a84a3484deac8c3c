package io.reactorrdma.it.fuzz;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.RawPeer;
import io.reactorrdma.it.support.TestTransport;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The notes that connect {@code FI_EP_RDM} endpoints, from a plain socket. */
class ControlMessageFuzzTest extends Fuzz {
    private static final int HEADER = 8;
    private static final int KIND = 5;
    private static final int HELLO = 1;
    private static final int ACCEPT = 2;
    private static final int NAME = 40;
    private static final int GREETING = NAME + 128;
    private static final int PORT = HEADER + NAME + 2;
    private static final short AF_INET = 2;

    @Test
    void notes() throws IOException {
        assumeTrue(
                TestTransport.provider().contains("rxm")
                        || TestTransport.provider().equals("strict"),
                "it takes FI_EP_RDM");
        Address address = fixture.listen(fixture.server()).address();
        InetAddress host = InetAddress.getByName(address.host());
        try (ServerSocket claimed = new ServerSocket(0, 1, host)) {
            rounds(mutator -> {
                try (Socket socket = new Socket(host, address.port())) {
                    socket.setSoTimeout((int) Checks.TIMEOUT.toMillis());
                    converse(socket, mutator, hello(mutator, claimed.getLocalPort()));
                }
            });
        }
    }

    /** Returns once the listener has hung up. */
    private static void converse(Socket socket, Mutator mutator, byte[] hello) throws IOException {
        socket.getOutputStream().write(hello);
        boolean whole = hello.length >= HEADER
                && ByteBuffer.wrap(hello).order(LITTLE_ENDIAN).getShort(KIND + 1) == hello.length - HEADER;
        try {
            byte[] answer = whole ? socket.getInputStream().readNBytes(HEADER) : new byte[0];
            if (mutator.isIdle) {
                assertThat(answer[KIND]).isEqualTo((byte) ACCEPT);
            }
            ByteArrayOutputStream rest = new ByteArrayOutputStream();
            for (int i = 0; i < 3; i++) {
                int kind = mutator.pick(List.of(2, 3, 5, 5, 5, 6, 7, 7));
                byte[] note = note(kind, mutator.mutate(new byte[mutator.pick(List.of(0, 8, 16, 32, 272))]));
                rest.write(mutator.oneIn(4) ? mutator.mutate(note) : note);
            }
            // Enough to finish any note, and then no header.
            rest.write(new byte[1024]);
            socket.getOutputStream().write(rest.toByteArray());
            socket.getInputStream().readAllBytes();
        } catch (SocketException reset) {
            assertThat(reset).hasMessageMatching(".*(reset|Broken pipe).*");
        }
    }

    private static byte[] hello(Mutator mutator, int port) {
        byte[] data = RawPeer.hello(false);
        byte[] body = ByteBuffer.allocate(GREETING + data.length)
                .order(LITTLE_ENDIAN)
                .put(0, TestTransport.provider().replace("strict", "tcp;strict").getBytes(US_ASCII))
                .putInt(NAME - 4, 16)
                .putShort(NAME, AF_INET)
                .put(GREETING, data)
                .array();
        byte[] note = note(HELLO, mutator.oneIn(2) ? mutator.mutate(body) : body);
        if (mutator.oneIn(4)) {
            byte[] header = mutator.mutate(Arrays.copyOf(note, HEADER));
            System.arraycopy(header, 0, note, 0, Math.min(header.length, HEADER));
        }
        // The listener believes the port, so it is always one that this test holds.
        return note.length < PORT + 2
                ? note
                : ByteBuffer.wrap(note).putShort(PORT, (short) port).array();
    }

    private static byte[] note(int kind, byte[] body) {
        return ByteBuffer.allocate(HEADER + body.length)
                .order(LITTLE_ENDIAN)
                .put("RRDM".getBytes(US_ASCII))
                .put((byte) 1)
                .put((byte) kind)
                .putShort((short) body.length)
                .put(body)
                .array();
    }
}
