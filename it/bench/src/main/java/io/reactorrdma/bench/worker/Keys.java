package io.reactorrdma.bench.worker;

import io.reactorrdma.samples.support.Failure;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** A self-signed key for 127.0.0.1, and trust in it. */
public record Keys(KeyManagerFactory keys, TrustManagerFactory trust, SSLContext context) {
    private static final String PASSWORD = "password";

    /** Gives a worker the key store's path. */
    public static final String PROPERTY = "bench.keys";

    /** Makes a new key store in a folder. */
    public static Path generate(Path folder) throws IOException {
        Path file = folder.resolve("keys.p12");
        Files.deleteIfExists(file);
        Process keytool = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "keytool")
                                .toString(),
                        "-genkeypair",
                        "-keyalg",
                        "EC",
                        "-dname",
                        "CN=bench",
                        "-ext",
                        "san=ip:127.0.0.1",
                        "-storepass",
                        PASSWORD,
                        "-keystore",
                        file.toString())
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
        Failure.require(keytool.onExit().join().exitValue() == 0, "The JDK's keytool cannot write " + file + ".");
        return file;
    }

    static Keys load() throws IOException {
        try {
            KeyStore store =
                    KeyStore.getInstance(Path.of(System.getProperty(PROPERTY)).toFile(), PASSWORD.toCharArray());
            Keys loaded = new Keys(
                    KeyManagerFactory.getInstance("PKIX"),
                    TrustManagerFactory.getInstance("PKIX"),
                    SSLContext.getInstance("TLS"));
            loaded.keys.init(store, PASSWORD.toCharArray());
            loaded.trust.init(store);
            loaded.context.init(loaded.keys.getKeyManagers(), loaded.trust.getTrustManagers(), null);
            return loaded;
        } catch (GeneralSecurityException e) {
            throw new IOException(e);
        }
    }
}
