package io.reactorrdma.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;

/** Self-signed certificates in a folder, made by the JDK's keytool when first needed. */
public record Certificates(Path folder) {
    /** Names the folder for a run in which every connection is to have TLS. */
    public static final String PROPERTY = "it.tls";

    public static final String PASSWORD = "password";

    /** Returns the key store of a name, whose certificate is for that name, localhost and 127.0.0.1. */
    public Path keyStore(String name) {
        Path file = folder.resolve(name + ".p12");
        try {
            synchronized (Certificates.class) {
                if (Files.notExists(file)) {
                    generate(name, file);
                }
            }
            return file;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void generate(String name, Path file) throws IOException {
        Path made =
                Files.createTempDirectory(Files.createDirectories(folder), name).resolve("keys");
        Process keytool = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "keytool")
                                .toString(),
                        "-genkeypair",
                        "-keyalg",
                        "EC",
                        "-alias",
                        name,
                        "-dname",
                        "CN=" + name,
                        "-startdate",
                        "-1d",
                        "-validity",
                        "3650",
                        "-ext",
                        "san=dns:" + name + ",dns:localhost,ip:127.0.0.1",
                        "-storepass",
                        PASSWORD,
                        "-keystore",
                        made.toString())
                .redirectErrorStream(true)
                .start();
        String said = new String(keytool.getInputStream().readAllBytes(), UTF_8);
        assertThat(keytool.onExit().join().exitValue()).as(said).isZero();
        try {
            Files.createLink(file, made);
        } catch (FileAlreadyExistsException e) {
            // Another process was quicker.
        }
    }

    /** Returns a context that has the key of {@code name}, unless that is null, and trusts these. */
    public SSLContext context(String name, String... trusted) {
        try {
            KeyStore anchors = KeyStore.getInstance("PKCS12");
            anchors.load(null, null);
            for (String peer : trusted) {
                anchors.setCertificateEntry(peer, load(peer).getCertificate(peer));
            }
            TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
            trust.init(anchors);
            return context(name, trust.getTrustManagers()[0]);
        } catch (IOException | GeneralSecurityException e) {
            throw new AssertionError(e);
        }
    }

    public SSLContext context(String name, TrustManager trust) {
        try {
            KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
            keys.init(name == null ? null : load(name), PASSWORD.toCharArray());
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(name == null ? null : keys.getKeyManagers(), new TrustManager[] {trust}, null);
            return context;
        } catch (IOException | GeneralSecurityException e) {
            throw new AssertionError(e);
        }
    }

    private KeyStore load(String name) throws IOException, GeneralSecurityException {
        return KeyStore.getInstance(keyStore(name).toFile(), PASSWORD.toCharArray());
    }
}
