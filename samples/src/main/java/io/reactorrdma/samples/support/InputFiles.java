package io.reactorrdma.samples.support;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/** For the files that users give a tool to send. */
public final class InputFiles {
    private InputFiles() {}

    /** Returns a large file that every machine has: the JDK's class library. */
    public static Path byDefault() {
        return Path.of(System.getProperty("java.home"), "lib", "modules");
    }

    public static void requireRegular(Path file) {
        Failure.require(Files.exists(file), "There is no file " + file + ". Check the path.");
        Failure.require(Files.isRegularFile(file), file + " is not a regular file. Give one that is.");
    }

    public static Failure cannotRead(Path file, IOException cause) {
        return new Failure("Cannot read " + file + " (" + cause + "). Check its permissions.");
    }

    public static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("Every JVM has SHA-256", e);
        }
    }
}
