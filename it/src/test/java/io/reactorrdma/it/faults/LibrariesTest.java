package io.reactorrdma.it.faults;

import static io.reactorrdma.it.support.Checks.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.scheduler.Schedulers;

/** The native libraries, where they do not match or are loaded twice. */
class LibrariesTest extends Fault {
    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    @Tag("heavy")
    void aNativeLibraryFromAnotherVersionIsNamed(int methods, @TempDir Path folder) throws IOException {
        String headers = "-I" + System.getProperty("java.home") + "/include";
        Path other = Prerequisites.compiled(
                folder, "other_version", "-shared", "-fPIC", headers, headers + "/linux", "-DMETHODS=" + methods);
        Path platform = Files.createDirectories(folder.resolve(
                "META-INF/native/linux-" + System.getProperty("os.arch").replace("amd64", "x86_64")));
        assumeTrue(TestTransport.transport() != Transport.TCP, "it needs none");
        boolean ownLibrary = methods == 1 && TestTransport.transport() != Transport.SHM;
        Files.copy(
                other,
                platform.resolve("libreactor_rdma" + (ownLibrary ? "_" + TestTransport.transport() : "") + ".so"));
        String classPath = folder + File.pathSeparator + System.getProperty("java.class.path");

        Child.Outcome outcome =
                run(List.of(), List.of("-cp", classPath), Exchange.class, "serve", TestTransport.freeAddress());

        assertThat(outcome.status()).isEqualTo(1);
        assertThat(outcome.text()).contains("UnsupportedException", "from another version of reactor-rdma");
    }

    @Test
    void twoClassLoadersEachLoadTheirOwnAndTalkToEachOther() throws Exception {
        Listener ours = fixture.keep(Exchange.listen(fixture.serverSide, TestTransport.freeAddress()));
        List<URL> path = new ArrayList<>();
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator)) {
            path.add(new File(entry).toURI().toURL());
        }
        for (int round = 0; round < 2; round++) {
            try (URLClassLoader loader =
                    new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
                assertThat(loader.loadClass(Rdma.class.getName())).isNotSameAs(Rdma.class);
                loader.loadClass(Visitor.class.getName())
                        .getMethod("visit", String.class)
                        .invoke(null, ours.address().toString());
            }
            System.gc();
        }
        Exchange.verify(fixture.clientSide, fixture.connect(ours));
    }

    /** What the other class loader runs. */
    public static final class Visitor {
        private Visitor() {}

        public static void visit(String address) {
            try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
                Exchange.verify(fixture.clientSide, await(fixture.client().connect(address)));
            } finally {
                Schedulers.shutdownNow();
            }
        }
    }
}
