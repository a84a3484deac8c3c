package io.reactorrdma.samples.log;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.reactorrdma.Rdma;
import io.reactorrdma.memory.Region;
import io.reactorrdma.samples.support.Failure;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.zip.CRC32C;

/** The layout of a log, which is the same at the leader and at every follower. docs/samples.md describes it. */
public final class LogFile {
    static final int ID = 16;
    static final int COPY_ID = 24;
    /** In a sector of its own. It holds how many bytes of records there are. */
    static final int TAIL = 512;

    static final int RECORDS = 4096;
    static final int MAX_SIZE = 1 << 30;

    private static final long MAGIC = 0x474f4c414d445252L; // "RRDMALOG"
    private static final int VERSION_AT = 8;
    private static final int VERSION = 1;
    private static final int RECORD_HEADER = 8;

    private LogFile() {}

    /**
     * What a log holds.
     *
     * @param whole the bytes of records that passed their checks
     * @param tail the bytes of records that it claims; more than {@code whole} only if the disk has damaged it
     */
    public record Contents(long count, long whole, long tail) {}

    /** Opens a log of at least {@code size} bytes, or makes one. Any other file is refused, and left as it is. */
    static Region open(Rdma rdma, Path path, long size) throws IOException {
        Failure.require(size > RECORDS && size <= MAX_SIZE, "A log's size must be over 4 KiB, and at most 1 GiB.");
        long existing = Files.exists(path) ? check(path) : 0;
        Region region = rdma.file(path, Math.max(size, existing));
        if (region.getLong(0) == 0) {
            region.putLong(0, MAGIC);
            region.putInt(VERSION_AT, VERSION);
            region.persist(0, TAIL).block();
        }
        return region;
    }

    /** Gives each whole record of a file to {@code reader}. */
    public static Contents read(Path path, Consumer<ByteBuffer> reader) throws IOException {
        return check(path) < RECORDS
                ? new Contents(0, 0, 0)
                : scan(ByteBuffer.wrap(Files.readAllBytes(path)).order(LITTLE_ENDIAN), reader);
    }

    /** Returns the file's length. It is not mapped: that would keep in the cache what a failed sync has left there. */
    private static long check(Path path) throws IOException {
        Failure.require(Files.isRegularFile(path) && Files.size(path) <= MAX_SIZE, path + " is not a log.");
        try (InputStream in = Files.newInputStream(path)) {
            byte[] block = in.readNBytes(RECORDS);
            ByteBuffer header = ByteBuffer.wrap(block).order(LITTLE_ENDIAN);
            if (block.length == RECORDS && header.getLong(0) == MAGIC) {
                Failure.require(header.getInt(VERSION_AT) == VERSION, path + " is a log of a later version. Upgrade.");
                return Files.size(path);
            }
            // A crash can leave a new log with its length and no header yet.
            for (; block.length > 0; block = in.readNBytes(RECORDS)) {
                Failure.require(
                        Arrays.equals(block, new byte[block.length]), path + " is not a log. Name another file.");
            }
            return Files.size(path);
        }
    }

    static Contents scan(ByteBuffer log, Consumer<ByteBuffer> reader) {
        long tail = log.getLong(TAIL);
        long end = Math.min(tail, log.capacity() - RECORDS);
        long count = 0;
        int position = 0;
        while (position + RECORD_HEADER <= end) {
            int length = log.getInt(RECORDS + position);
            if (length < 0 || sizeOf(length) > end - position) {
                break;
            }
            ByteBuffer payload = log.slice(RECORDS + position + RECORD_HEADER, length);
            if (log.getInt(RECORDS + position + Integer.BYTES) != checksum(position, payload)) {
                break;
            }
            reader.accept(payload);
            position += (int) sizeOf(length);
            count++;
        }
        return new Contents(count, position, tail);
    }

    /** Gives a word of the header a random value, unless it has one. */
    static void name(Region log, int word) {
        if (log.getLong(word) == 0) {
            log.putLong(word, new SecureRandom().nextLong() | 1);
            log.persist(word, Long.BYTES).block();
        }
    }

    static long sizeOf(int payloadLength) {
        return (RECORD_HEADER + (long) payloadLength + Long.BYTES - 1) & -Long.BYTES;
    }

    static void put(Region log, long position, byte[] payload) {
        log.putInt(RECORDS + position, payload.length);
        log.putInt(RECORDS + position + Integer.BYTES, checksum(position, ByteBuffer.wrap(payload)));
        log.put(RECORDS + position + RECORD_HEADER, payload);
    }

    /** It covers the position too, so that neither zeros nor a record in the wrong place pass. */
    private static int checksum(long position, ByteBuffer payload) {
        CRC32C crc = new CRC32C();
        crc.update(ByteBuffer.allocate(Long.BYTES + Integer.BYTES)
                .order(LITTLE_ENDIAN)
                .putLong(position)
                .putInt(payload.remaining())
                .flip());
        crc.update(payload.duplicate());
        return (int) crc.getValue();
    }
}
