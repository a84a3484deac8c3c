package io.reactorrdma.samples.basics;

import io.reactorrdma.memory.Slice;
import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.InputFiles;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.util.HexFormat;

/** The file that {@link Blob} serves. Both {@code of} and {@code read} block. */
record BlobFile(Path path, long length, String sha256) {
    static BlobFile of(Path path) {
        InputFiles.requireRegular(path);
        MessageDigest digest = InputFiles.sha256();
        try (InputStream in = new DigestInputStream(Files.newInputStream(path), digest)) {
            long length = in.transferTo(OutputStream.nullOutputStream());
            return new BlobFile(path, length, HexFormat.of().formatHex(digest.digest()));
        } catch (IOException e) {
            throw InputFiles.cannotRead(path, e);
        }
    }

    void read(long offset, Slice target) {
        ByteBuffer view = target.asByteBuffer();
        try (FileChannel channel = FileChannel.open(path)) {
            while (view.hasRemaining()) {
                int count = channel.read(view, offset + view.position());
                Failure.require(count >= 0, path + " has shrunk. Give a file that holds still.");
            }
        } catch (IOException e) {
            throw InputFiles.cannotRead(path, e);
        }
    }
}
