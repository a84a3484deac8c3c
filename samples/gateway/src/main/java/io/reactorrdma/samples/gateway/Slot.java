package io.reactorrdma.samples.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Optional;
import java.util.zip.CRC32C;

/**
 * One entry of the table, as it lies in memory: a checksum of all that follows it, two lengths, a version, the key and
 * the value. A device may read the bytes in any order while the store writes them, so only the checksum can tell that
 * they all belong to one version.
 *
 * @param version counts the writes of the key; 0 in a free slot
 */
record Slot(long version, String key, String value) {
    static final int SIZE = 1024;
    static final int COUNT = 4096;

    /** A key lies in the first of this many slots, from its hash on, that was free. Nothing is ever removed. */
    static final int PROBES = 16;

    private static final int LENGTHS = 4;
    private static final int VERSION = 8;
    private static final int HEADER = 16;

    /** The most bytes of a key and its value together. */
    static final int CAPACITY = SIZE - HEADER;

    private static final Slot FREE = new Slot(0, "", "");

    static long offset(String key, int probe) {
        return (long) Math.floorMod(key.hashCode() * PROBES + key.hashCode() + probe, COUNT) * SIZE;
    }

    static boolean fits(String key, String value) {
        return key.getBytes(UTF_8).length + value.getBytes(UTF_8).length <= CAPACITY;
    }

    boolean isFree() {
        return version == 0;
    }

    byte[] encode() {
        byte[] keyBytes = key.getBytes(UTF_8);
        byte[] valueBytes = value.getBytes(UTF_8);
        ByteBuffer bytes = ByteBuffer.allocate(HEADER + keyBytes.length + valueBytes.length)
                .order(ByteOrder.LITTLE_ENDIAN)
                .position(LENGTHS)
                .putShort((short) keyBytes.length)
                .putShort((short) valueBytes.length)
                .putLong(version)
                .put(keyBytes)
                .put(valueBytes);
        return bytes.putInt(0, checksum(bytes, bytes.capacity())).array();
    }

    /** Takes a slot's little-endian bytes. Empty if they were caught in the middle of a write. */
    static Optional<Slot> decode(ByteBuffer bytes) {
        long version = bytes.getLong(VERSION);
        if (version == 0 && bytes.getLong(0) == 0) {
            return Optional.of(FREE);
        }
        int keyLength = Short.toUnsignedInt(bytes.getShort(LENGTHS));
        int valueLength = Short.toUnsignedInt(bytes.getShort(LENGTHS + Short.BYTES));
        int end = HEADER + keyLength + valueLength;
        if (end > SIZE || bytes.getInt(0) != checksum(bytes, end)) {
            return Optional.empty();
        }
        return Optional.of(
                new Slot(version, text(bytes, HEADER, keyLength), text(bytes, HEADER + keyLength, valueLength)));
    }

    private static String text(ByteBuffer bytes, int index, int length) {
        return UTF_8.decode(bytes.slice(index, length)).toString();
    }

    private static int checksum(ByteBuffer bytes, int end) {
        CRC32C crc = new CRC32C();
        crc.update(bytes.slice(LENGTHS, end - LENGTHS));
        return (int) crc.getValue();
    }
}
