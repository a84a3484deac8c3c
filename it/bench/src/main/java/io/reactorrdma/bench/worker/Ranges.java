package io.reactorrdma.bench.worker;

import io.reactorrdma.samples.support.Latencies;
import io.reactorrdma.samples.support.Payloads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Batches of random ranges of cached files, each read into one direct buffer. The bytes are compared between
 * batches.
 */
final class Ranges implements Driver {
    static final int FILES = 16;

    private static final int FILE_BYTES = 32 << 20;
    private static final int SHORTEST = 256;
    private static final int LONGEST = 4096;

    record Range(int file, int offset, int length) {}

    /** One library's block server. */
    interface Store {
        /** Returns the address. */
        String serve(List<Path> files);

        /** Returns what reads ranges, one behind the other, and blocks until they have come. It stays connected. */
        BiConsumer<List<Range>, ByteBuffer> connect(String address);
    }

    private final Store store;
    private final SplittableRandom random = new SplittableRandom(1);
    private @Nullable String address;
    private @Nullable BiConsumer<List<Range>, ByteBuffer> client;
    private ByteBuffer target = ByteBuffer.allocate(0);

    Ranges(Store store) {
        this.store = store;
    }

    private static long wordAt(int file, int offset) {
        return (((long) file << Integer.SIZE) + offset) * 0x9e3779b97f4a7c15L;
    }

    /** They are beside the keys, on a disk's file system. */
    private static Path write(int file) {
        ByteBuffer bytes = ByteBuffer.allocate(FILE_BYTES);
        while (bytes.hasRemaining()) {
            bytes.putLong(wordAt(file, bytes.position()));
        }
        Path path = Path.of(System.getProperty(Keys.PROPERTY)).resolveSibling("block-" + file);
        try {
            return Files.exists(path) && Arrays.equals(Files.readAllBytes(path), bytes.array())
                    ? path
                    : Files.write(path, bytes.array());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void serve(Work work, Consumer<String> listening) {
        if (address == null) {
            address = store.serve(
                    IntStream.range(0, FILES).mapToObj(Ranges::write).toList());
        }
        listening.accept(address);
    }

    @Override
    public Sample run(Work work, String server, Duration duration) {
        if (client == null) {
            client = store.connect(server);
            target = ByteBuffer.allocateDirect(work.count() * LONGEST);
        }
        Latencies latencies = new Latencies();
        long start = System.nanoTime();
        long count = 0;
        do {
            List<Range> ranges =
                    Stream.generate(this::nextRange).limit(work.count()).toList();
            long before = System.nanoTime();
            client.accept(ranges, target.clear());
            latencies.record(System.nanoTime() - before);
            compare(ranges, count++);
        } while (System.nanoTime() - start < duration.toNanos());
        return Sample.of(latencies, count, start);
    }

    private Range nextRange() {
        return new Range(
                random.nextInt(FILES),
                random.nextInt(FILE_BYTES - LONGEST) & -Long.BYTES,
                random.nextInt(SHORTEST, LONGEST + 1) & -Long.BYTES);
    }

    private void compare(List<Range> ranges, long batch) {
        target.clear();
        for (Range range : ranges) {
            for (int i = 0; i < range.length; i += Long.BYTES) {
                Payloads.require(target.getLong() == wordAt(range.file, range.offset + i), batch);
            }
        }
    }
}
