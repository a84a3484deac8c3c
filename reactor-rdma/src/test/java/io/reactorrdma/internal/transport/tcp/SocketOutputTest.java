package io.reactorrdma.internal.transport.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import org.junit.jupiter.api.Test;

class SocketOutputTest {
    /** More than a pipe holds. */
    private static final int LONG = 4 << 20;

    @Test
    void aVersionIsCopiedNoSoonerThanTheDataBeforeItIsRead() throws IOException {
        ByteBuffer data = ByteBuffer.allocateDirect(LONG);
        ByteBuffer version = ByteBuffer.allocateDirect(1);
        ByteBuffer arrived = ByteBuffer.allocate(LONG + 1);
        SocketOutput output = new SocketOutput(new SocketBuffers());
        Pipe pipe = Pipe.open();
        try (Pipe.SinkChannel sink = pipe.sink();
                Pipe.SourceChannel source = pipe.source()) {
            sink.configureBlocking(false);
            source.configureBlocking(false);
            output.gather(data.slice(), 0);
            output.copyInTurn(version.slice());
            assertThat(output.flush(sink)).isFalse();

            version.put(0, (byte) 1);
            data.put(LONG - 1, (byte) 1);
            while (source.read(arrived) > 0) {
                output.flush(sink);
            }
        }

        assertThat(arrived.hasRemaining()).isFalse();
        assertThat(arrived.get(LONG - 1)).as("the data").isOne();
        assertThat(arrived.get(LONG)).as("its version").isOne();
    }
}
