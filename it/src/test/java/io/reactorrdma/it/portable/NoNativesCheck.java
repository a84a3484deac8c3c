package io.reactorrdma.it.portable;

import static io.reactorrdma.it.support.Checks.failure;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.error.UnsupportedException;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.Setup;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** That this suite has no native code, and what a user of such a JVM is told. */
class NoNativesCheck {
    private final ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER);

    @AfterEach
    void checkForLeaks() {
        fixture.close();
    }

    @Test
    void nothingOfOursIsMappedAndWhatNeedsItSaysSo() throws IOException {
        fixture.pair();
        assertThat(Files.readString(Path.of("/proc/self/maps"))).doesNotContain("reactor-rdma-");
        assertThat(failure(UnsupportedException.class, fixture.server().bind("shm://any")))
                .hasMessageContainingAll("needs the native library", "This jar has no");
        assertThatThrownBy(() -> fixture.serverSide.pmem(Path.of("/dev/dax0.0")))
                .isInstanceOf(UnsupportedException.class);
        assertThatThrownBy(() -> fixture.serverSide.allocate(2L << 30)).isInstanceOf(LimitException.class);
        assertThat(Transport.values())
                .filteredOn(one -> Rdma.info().transport(one).isUsable())
                .containsExactly(Transport.TCP);
    }

    @Test
    void anRdmaAddressWorksBetweenProcessesAfterOneLineEach() {
        try (Exchange.Server server = Exchange.serve(List.of(), "rdma://127.0.0.1:0")) {
            assertThat(server.log()).singleElement().asString().contains("Going on without native code");
            assertThat(Exchange.call(List.of(), server.address()).lines())
                    .hasSize(2)
                    .endsWith("verified over tcp, fallbacks 1");
        }
    }

    /** Holds a file as a region until it has read a line. */
    public static void main(String[] arguments) throws IOException {
        try {
            Rdma.shared().file(Path.of(arguments[0]), 8);
            System.out.println("held");
            System.in.read();
        } catch (StorageException e) {
            System.out.println(e.getMessage());
        }
    }

    @Test
    void aFileIsLockedAgainstAProcessThatHasNativesAndByOne(@TempDir Path folder) {
        Path file = folder.resolve("region");
        String withNatives = Prerequisites.jar("") + File.pathSeparator + System.getProperty("java.class.path");
        ProcessBuilder other =
                new ProcessBuilder(Child.javaOn(withNatives, getClass().getName(), file.toString()));
        try (Child holder = new Child(other)) {
            assertThat(holder.nextLine()).isEqualTo("held");
            assertThatThrownBy(() -> fixture.serverSide.file(file, 8)).hasMessageContaining("another region");
        }
        fixture.keepRegion(fixture.serverSide.file(file, 8));
        assertThatThrownBy(() -> fixture.serverSide.file(file, 8)).hasMessageContaining("another region");
        try (Child late = new Child(other)) {
            assertThat(late.nextLine()).contains("another region");
        }
    }
}
