package io.reactorrdma.internal.stream;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class SilentHostsTest {
    private static final InetAddress HOST = InetAddress.getLoopbackAddress();

    private long seconds;
    private final SilentHosts silent = new SilentHosts(() -> TimeUnit.SECONDS.toNanos(seconds));

    private long secondsOfSilence() {
        long start = seconds;
        silent.add(HOST);
        silent.add(HOST);
        while (silent.contains(HOST)) {
            seconds++;
        }
        return seconds - start;
    }

    @Test
    void aHostIsLeftAloneForLongerEachTimeUntilItAnswers() {
        assertThat(Stream.generate(this::secondsOfSilence).limit(7))
                .containsExactly(30L, 60L, 120L, 240L, 480L, 600L, 600L);
        silent.remove(HOST);
        assertThat(secondsOfSilence()).isEqualTo(30);
    }

    @Test
    void theOldestOfTooManyIsForgotten() throws IOException {
        silent.add(HOST);
        for (int i = 0; i < SilentHosts.MAX_HOSTS; i++) {
            assertThat(silent.contains(HOST)).isTrue();
            silent.add(InetAddress.getByAddress(ByteBuffer.allocate(4).putInt(i).array()));
        }
        assertThat(silent.contains(HOST)).isFalse();
    }
}
