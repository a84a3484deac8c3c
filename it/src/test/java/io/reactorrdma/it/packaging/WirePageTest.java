package io.reactorrdma.it.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.testing.Unhurried;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.util.HexFormat;
import java.util.concurrent.CompletableFuture;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Plays the client of the conversation in the wire protocol's page, with nothing but a socket. */
class WirePageTest {
    private static final Pattern LINE = Pattern.compile("(?m)^([<>])((?: (?:[0-9a-f]{2}|\\.\\.))+)");

    private final Rdma rdma = Rdma.builder().build();

    @AfterEach
    void end() {
        rdma.dispose();
    }

    @Test
    void aServerSaysWhatThePageDoes() throws IOException {
        CompletableFuture<Void> ended = new CompletableFuture<>();
        Listener server = Unhurried.server(rdma)
                .handle(c -> c.send(c.receive().doOnComplete(() -> ended.complete(null))))
                .bindNow("tcp://127.0.0.1:0");
        String page = Files.readString(Prerequisites.ROOT.resolve("docs/wire-protocol.md"));

        try (Socket socket =
                new Socket(InetAddress.getLoopbackAddress(), server.address().port())) {
            socket.setSoTimeout((int) Checks.TIMEOUT.toMillis());
            // A server that has only part of a record adds an ACK.
            OutputStream output = new BufferedOutputStream(socket.getOutputStream());
            for (MatchResult line : LINE.matcher(page).results().toList()) {
                String digits = line.group(2).replace(" ", "");
                if (line.group(1).equals(">")) {
                    output.write(HexFormat.of().parseHex(digits));
                } else {
                    output.flush();
                    assertThat(HexFormat.of().formatHex(socket.getInputStream().readNBytes(digits.length() / 2)))
                            .matches(digits);
                }
            }
            output.flush();
            Checks.await(ended);
        }
    }
}
