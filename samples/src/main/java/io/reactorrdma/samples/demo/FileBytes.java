package io.reactorrdma.samples.demo;

import io.reactorrdma.Rdma;
import io.reactorrdma.memory.Region;
import io.reactorrdma.memory.Slice;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.InputFiles;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HexFormat;

/** A file in a region. */
final class FileBytes {
    private static final int STEP = 16 << 20;

    private FileBytes() {}

    static Region load(Rdma rdma, Path file) {
        InputFiles.requireRegular(file);
        try (FileChannel channel = FileChannel.open(file)) {
            Region region = rdma.allocate(channel.size());
            for (long offset = 0; offset < region.length(); ) {
                int count = channel.read(step(region, offset));
                Failure.require(count >= 0, file + " is shorter than its size says. Give one that holds still.");
                offset += count;
            }
            Failure.require(
                    channel.read(ByteBuffer.allocate(1)) < 0,
                    file + " is longer than its size says. Give one that holds still.");
            return region;
        } catch (IOException e) {
            throw InputFiles.cannotRead(file, e);
        }
    }

    static String sha256(Slice bytes) {
        MessageDigest digest = InputFiles.sha256();
        for (long offset = 0; offset < bytes.length(); offset += STEP) {
            digest.update(step(bytes, offset));
        }
        return HexFormat.of().formatHex(digest.digest());
    }

    private static ByteBuffer step(Slice bytes, long offset) {
        return bytes.slice(offset, Math.min(STEP, bytes.length() - offset)).asByteBuffer();
    }
}
