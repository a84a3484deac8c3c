package io.reactorrdma.samples.check.cases;

import static io.reactorrdma.samples.check.cases.Expect.equal;
import static io.reactorrdma.samples.check.cases.Expect.same;
import static io.reactorrdma.samples.check.cases.Expect.value;

import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.LongStream;
import reactor.core.publisher.Flux;

/** One-sided operations on a connection. The owner checks its whole region, so that a stray byte shows too. */
final class MemoryCases {
    private static final int[] SIZES = {0, 1, 7, 4096, 65_537, (2 << 20) + 1};
    private static final int LENGTH = (2 << 20) + 64;
    private static final int SMALL = 8192;
    private static final int ROUNDS = 8;
    private static final int ADDS = 64;

    private MemoryCases() {}

    static List<Case> all() {
        return List.of(
                new Case("write", MemoryCases::beWritten, MemoryCases::write),
                new Case("write-to-client", MemoryCases::write, MemoryCases::beWritten),
                new Case("write-immediate", MemoryCases::beNotified, MemoryCases::writeWithImmediate),
                new Case("read", MemoryCases::beRead, MemoryCases::read),
                new Case("read-from-client", MemoryCases::read, MemoryCases::beRead),
                new Case("fetch-add", side -> holdWord(side, side.data().word(0) + ADDS), MemoryCases::fetchAndAdd),
                new Case("compare-swap", side -> holdWord(side, side.data().word(ROUNDS)), MemoryCases::compareAndSwap),
                new Case("atomic-write", side -> holdWord(side, side.data().word(ROUNDS)), MemoryCases::atomicWrite),
                new Case("flush-visible", side -> holdFile(side, Flush.VISIBLE), side -> flush(side, Flush.VISIBLE)),
                new Case("flush-durable", side -> holdFile(side, Flush.DURABLE), side -> flush(side, Flush.DURABLE)),
                new Case("batch", MemoryCases::holdForBatch, MemoryCases::batch));
    }

    private static void beWritten(Side side) throws InterruptedException {
        byte[] expected = side.data().bytes(-1, LENGTH);
        Region memory = side.region(expected);
        side.expose(memory, Access.WRITE);
        for (int round = 0; round < SIZES.length; round++) {
            side.meet();
            ByteBuffer.wrap(expected).put(round, side.data().bytes(round, SIZES[round]));
            same("The region after write " + round, memory, expected);
            side.meet();
        }
    }

    private static void write(Side side) throws InterruptedException {
        RemoteRegion remote = side.remote();
        Region source = side.rdma().allocate(LENGTH);
        for (int round = 0; round < SIZES.length; round++) {
            ByteBuffer bytes = side.data().buffer(round, SIZES[round]);
            source.put(0, bytes.duplicate());
            (round % 2 == 0 ? remote.write(round, bytes) : remote.write(round, source.slice(0, SIZES[round])))
                    .then(remote.flush(Flush.VISIBLE))
                    .block();
            side.meet();
            side.meet();
        }
    }

    private static void beNotified(Side side) throws InterruptedException {
        byte[] expected = side.data().bytes(-1, LENGTH);
        Region memory = side.region(expected);
        Connection connection = side.expose(memory, Access.WRITE);
        for (int round = 0; round < SIZES.length; round++) {
            ByteBuffer.wrap(expected).put(round, side.data().bytes(round, SIZES[round]));
            int immediate = value(connection.notifications().next());
            same("The region at notification " + round, memory, expected);
            equal("The immediate", immediate, side.data().immediate(round));
            side.meet();
        }
    }

    private static void writeWithImmediate(Side side) throws InterruptedException {
        RemoteRegion remote = side.remote();
        Region source = side.rdma().allocate(LENGTH);
        for (int round = 0; round < SIZES.length; round++) {
            source.put(0, side.data().bytes(round, SIZES[round]));
            remote.writeWithImmediate(
                            round, source.slice(0, SIZES[round]), side.data().immediate(round))
                    .block();
            side.meet();
        }
    }

    private static void beRead(Side side) throws InterruptedException {
        Region memory = side.rdma().allocate(LENGTH);
        side.expose(memory, Access.READ);
        for (int round = 0; round < SIZES.length; round++) {
            memory.put(round, side.data().bytes(round, SIZES[round]));
            side.meet();
            side.meet();
        }
    }

    private static void read(Side side) throws InterruptedException {
        RemoteRegion remote = side.remote();
        Region target = side.rdma().allocate(LENGTH);
        for (int round = 0; round < SIZES.length; round++) {
            side.meet();
            Slice part = target.slice(0, SIZES[round]);
            ByteBuffer bytes = value(
                    round % 2 == 0
                            ? remote.read(round, SIZES[round])
                            : remote.read(round, part).thenReturn(part.asByteBuffer()));
            same("Read " + round, bytes, side.data().bytes(round, SIZES[round]));
            side.meet();
        }
    }

    /** Holds word 0 at offset 8, between two words that must not change. */
    private static void holdWord(Side side, long last) throws InterruptedException {
        Region memory = side.region(side.data().bytes(-1, 24));
        memory.putLong(8, side.data().word(0));
        side.expose(memory, Access.WRITE, Access.ATOMIC);
        side.meet();
        Region expected = side.region(side.data().bytes(-1, 24));
        expected.putLong(8, last);
        byte[] bytes = new byte[24];
        expected.get(0, bytes);
        same("The region", memory, bytes);
    }

    private static void fetchAndAdd(Side side) throws InterruptedException {
        RemoteRegion remote = side.remote();
        long first = side.data().word(0);
        List<Long> old = value(Flux.range(0, ADDS)
                .flatMap(round -> remote.fetchAndAdd(8, 1))
                .map(word -> word - first)
                .collectSortedList());
        equal("The list of old values", old, LongStream.range(0, ADDS).boxed().toList());
        side.meet();
    }

    private static void compareAndSwap(Side side) throws InterruptedException {
        RemoteRegion remote = side.remote();
        for (int round = 0; round < ROUNDS; round++) {
            long held = side.data().word(round);
            equal("The word at a swap that misses", value(remote.compareAndSwap(8, ~held, 0)), held);
            equal(
                    "The word at a swap",
                    value(remote.compareAndSwap(8, held, side.data().word(round + 1))),
                    held);
        }
        side.meet();
    }

    private static void atomicWrite(Side side) throws InterruptedException {
        RemoteRegion remote = side.remote();
        for (int round = 1; round <= ROUNDS; round++) {
            remote.atomicWrite(8, side.data().word(round)).block();
            equal("The word", value(remote.fetchAndAdd(8, 0)), side.data().word(round));
        }
        side.meet();
    }

    /** A file region is a copy in memory, so only a durable flush brings the bytes to the file. */
    private static void holdFile(Side side, Flush flush) throws IOException, InterruptedException {
        Path file = Files.createTempFile("flush", null);
        Region memory = side.rdma().file(file, SMALL);
        side.expose(memory, Access.READ, Access.WRITE);
        for (int round = 0; round < 3; round++) {
            side.meet();
            byte[] expected = side.data().bytes(round, SMALL);
            same("The region after flush " + round, memory, expected);
            if (flush == Flush.DURABLE) {
                same("The file after flush " + round, ByteBuffer.wrap(Files.readAllBytes(file)), expected);
            }
            side.meet();
        }
    }

    private static void flush(Side side, Flush flush) throws InterruptedException {
        RemoteRegion remote = side.remote();
        for (int round = 0; round < 3; round++) {
            remote.write(0, side.data().buffer(round, SMALL))
                    .then(remote.flush(flush))
                    .block();
            side.meet();
            side.meet();
        }
    }

    private static void holdForBatch(Side side) throws InterruptedException {
        Region memory = side.rdma().allocate(8 + SMALL);
        Connection connection = side.expose(memory, Access.READ, Access.WRITE, Access.ATOMIC);
        equal(
                "The immediate",
                value(connection.notifications().next()),
                side.data().immediate(3));
        same("The region", memory.slice(8, SMALL), side.data().bytes(3, SMALL));
        side.meet();
        equal("The word", memory.getLongAcquire(0), side.data().word(2));
    }

    private static void batch(Side side) throws InterruptedException {
        Data data = side.data();
        Region target = side.rdma().allocate(SMALL);
        List<Long> old = value(side.remote()
                .batch()
                .write(8, data.buffer(0, SMALL))
                .flush(Flush.VISIBLE)
                .atomicWrite(0, data.word(1))
                .fetchAndAdd(0, 5)
                .compareAndSwap(0, data.word(1) + 5, data.word(2))
                .read(8, target)
                .writeWithImmediate(8, data.buffer(3, SMALL), data.immediate(3))
                .execute());
        equal("The list of old values", old, List.of(data.word(1), data.word(1) + 5));
        same("The read between two writes", target, data.bytes(0, SMALL));
        side.meet();
    }
}
