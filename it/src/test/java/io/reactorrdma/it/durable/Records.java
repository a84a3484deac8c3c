package io.reactorrdma.it.durable;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Checks;
import io.reactorrdma.samples.log.Leader;
import io.reactorrdma.samples.log.LogFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import reactor.core.publisher.Flux;

/** Records whose bytes follow from their numbers. Some span several pages. */
final class Records {
    private Records() {}

    private static byte[] numbered(long index) {
        return Checks.pattern(index, index % 50 == 0 ? 9000 : (int) (index * 37 % 500));
    }

    /** Emits the number of each record as it is acknowledged. */
    static Flux<Long> append(Leader leader, int count) {
        long first = leader.count();
        return Flux.range(0, count).flatMapSequential(i -> leader.append(numbered(first + i)), 16);
    }

    /** Checks that a file has the right records and no torn one, and returns what it has. */
    static LogFile.Contents verify(Path file) throws IOException {
        AtomicLong next = new AtomicLong();
        LogFile.Contents contents = !Files.exists(file)
                ? new LogFile.Contents(0, 0, 0)
                : LogFile.read(
                        file,
                        record -> assertThat(record.equals(ByteBuffer.wrap(numbered(next.get()))))
                                .as("record %d of %s is right", next.getAndIncrement(), file)
                                .isTrue());
        assertThat(contents.whole()).as("the whole records of %s", file).isEqualTo(contents.tail());
        return contents;
    }
}
