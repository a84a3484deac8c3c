package io.reactorrdma.internal.jni;

import io.reactorrdma.error.UnsupportedException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import reactor.util.Loggers;

/** Loads the native libraries from the jar. */
public final class NativeLibrary {
    private static final String DIRECTORY_PROPERTY = "reactorrdma.tmpdir";

    private static final String BUILD_IT =
            "Build it from source, with mvn install, on the kind of machine that will run it.";

    /** Null if the core is loaded. It is tried once. */
    private static final @Nullable String FAILURE = tryToLoad();

    private NativeLibrary() {}

    /** Returns whether {@link Natives} can be used. */
    public static boolean isAvailable() {
        return FAILURE == null;
    }

    /** Returns why the core cannot be loaded, and what to do about that; or null. */
    public static @Nullable String unavailabilityCause() {
        return FAILURE;
    }

    /** Throws, unless {@link Natives} can be used for {@code what}. */
    public static void ensureAvailable(String what) {
        if (FAILURE != null) {
            throw new UnsupportedException(what + " needs the native library. " + FAILURE);
        }
    }

    private static @Nullable String tryToLoad() {
        try {
            withFile("libreactor_rdma.so", NativeLibrary::load);
            return null;
        } catch (UnsupportedException e) {
            Loggers.getLogger(NativeLibrary.class)
                    .warn(
                            "Going on without native code: only TCP works, on Java threads that are not pinned. {}",
                            String.valueOf(e.getMessage()));
            return e.getMessage();
        }
    }

    private static Path load(Path file) {
        try {
            System.load(file.toString());
            if (Natives.abi() != Natives.ABI) {
                throw ofAnotherVersion();
            }
            return file;
        } catch (NoSuchMethodError e) {
            throw ofAnotherVersion();
        } catch (LinkageError e) {
            throw new UnsupportedException(
                    "Cannot load the native library: " + e.getMessage() + ". " + remedy(e, file), e);
        } catch (IllegalCallerException | SecurityException e) {
            throw new UnsupportedException(
                    "This JVM denies native access. Start it with --enable-native-access=ALL-UNNAMED, or on the"
                            + " module path with --enable-native-access=io.reactorrdma.",
                    e);
        }
    }

    private static String remedy(LinkageError error, Path file) {
        String reason = String.valueOf(error.getMessage());
        if (reason.contains("GLIBC_") || reason.contains("ld-linux") || reason.contains("Error relocating")) {
            return "This system's C library is older than the one that the jar was built with, or is not glibc. "
                    + BUILD_IT;
        }
        return "If " + file.getParent() + " is mounted noexec, set -D" + DIRECTORY_PROPERTY
                + " to a directory that is not.";
    }

    private static UnsupportedException ofAnotherVersion() {
        return new UnsupportedException(
                "The native library is from another version of reactor-rdma. Keep one version on the class path.");
    }

    /**
     * Runs {@code use} on a copy of a bundled library. Each copy has its own name, so class loaders do not collide. It
     * has the name of {@link Natives} in it, by which the library finds that class in a jar that was relocated.
     */
    static <T> T withFile(String name, Function<Path, T> use) {
        String directory = System.getProperty(DIRECTORY_PROPERTY, System.getProperty("java.io.tmpdir"));
        String resource = "/META-INF/native/" + platform() + "/" + name;
        try (InputStream library = NativeLibrary.class.getResourceAsStream(resource)) {
            if (library == null) {
                throw new UnsupportedException(
                        "This jar has no " + name + " for " + platform() + ". It needs Linux. " + BUILD_IT);
            }
            Path file = Files.createTempFile(
                    Path.of(directory).toAbsolutePath(), "reactor-rdma-" + Natives.class.getName() + "-", ".so");
            try {
                try (OutputStream copy = Files.newOutputStream(file)) {
                    library.transferTo(copy);
                }
                return use.apply(file);
            } finally {
                Files.deleteIfExists(file);
            }
        } catch (IOException | InvalidPathException e) {
            throw new UnsupportedException(
                    "Cannot unpack the native library into " + directory + " (" + e + "). Set -D" + DIRECTORY_PROPERTY
                            + " to a directory that is writable and allows execution.",
                    e);
        }
    }

    private static String platform() {
        String processor = System.getProperty("os.arch");
        return System.getProperty("os.name").toLowerCase(Locale.ROOT) + "-"
                + (processor.equals("amd64") ? "x86_64" : processor);
    }
}
