package io.reactorrdma.it.hosts;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.failure;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaClient;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.memory.Region;
import io.reactorrdma.testing.Unhurried;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import reactor.blockhound.BlockHound;
import reactor.core.publisher.Mono;

/** The library in somebody else's JVM: relocated, unloaded, or under their BlockHound. */
class GuestOfAJvmTest {
    /** Defines the library's classes itself, under a root package of the same length, as shading would. */
    private static final class Relocating extends ClassLoader {
        private final String root;

        Relocating(String root) {
            super(GuestOfAJvmTest.class.getClassLoader());
            this.root = root;
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            Class<?> known = findLoadedClass(name);
            if (known != null || !name.startsWith(root)) {
                return known != null ? known : super.loadClass(name, resolve);
            }
            try (InputStream file =
                    getResourceAsStream(name.replace(root, "io.reactorrdma").replace('.', '/') + ".class")) {
                byte[] bytes = new String(file.readAllBytes(), ISO_8859_1)
                        .replace("io/reactorrdma", root.replace('.', '/'))
                        .getBytes(ISO_8859_1);
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException e) {
                throw new ClassNotFoundException(name, e);
            }
        }
    }

    /** What the other class loader runs. */
    public static final class Visit implements Runnable {
        @Override
        public void run() {
            Rdma rdma = Rdma.shared();
            Listener listener = RdmaServer.create(rdma)
                    .handle(c -> c.send(c.receive()))
                    .bindNow("shm://visit-" + System.nanoTime());
            Connection connection = RdmaClient.create(rdma).connectNow(listener.address());
            Region region = rdma.allocate(100_000);
            assertThat(connection
                            .send(Message.of(region))
                            .then(connection.receive().next())
                            .block(Unhurried.WAIT)
                            .length())
                    .isEqualTo(100_000);
            rdma.dispose();
        }
    }

    private static WeakReference<ClassLoader> visit(String root) throws ReflectiveOperationException {
        ClassLoader loader = new Relocating(root);
        ((Runnable) loader.loadClass(Visit.class.getName().replace("io.reactorrdma", root))
                        .getConstructor()
                        .newInstance())
                .run();
        return new WeakReference<>(loader);
    }

    @Test
    void aRelocatedCopyWorksAndCanBeUnloadedAfterItsDispose() throws ReflectiveOperationException {
        await(Mono.delay(Duration.ofMillis(1))); // Reactor's own threads would keep whoever started them.
        WeakReference<ClassLoader> loader = visit("my.shaded_rdma");

        eventually("its class loader is collected", () -> {
            System.gc();
            return loader.get() == null;
        });
    }

    /** Installs BlockHound as its manual says, and sleeps on a poller. */
    static final class Hounded {
        public static void main(String[] arguments) {
            BlockHound.install();
            try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
                ConnectionFixture.Pair pair = fixture.pair();
                Exchange.verify(
                        fixture.clientSide,
                        fixture.connect(fixture.keep(Exchange.listen(fixture.serverSide, "rdma://127.0.0.1:0"))));
                System.out.println(failure(
                                Error.class,
                                Mono.fromRunnable(() -> LockSupport.parkNanos(1))
                                        .subscribeOn(pair.client().scheduler()))
                        .getMessage());
            }
        }
    }

    @Test
    void aUsersBlockHoundWatchesThePoller() {
        List<String> command = Child.java(
                "-XX:+AllowRedefinitionToAddDeleteMethods",
                "-Djdk.attach.allowAttachSelf=true",
                Hounded.class.getName());
        Child.Outcome outcome = new Child(new ProcessBuilder(command)).outcome();

        assertThat(outcome.text()).containsOnlyOnce("Blocking call!");
        assertThat(outcome.status()).as(outcome.text()).isZero();
    }
}
