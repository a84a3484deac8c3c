package io.reactorrdma.it.arm;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Transport;
import org.junit.jupiter.api.Test;

/** That this suite runs on an Arm JVM, with our native code. */
class ArmCheck {
    @Test
    void theLibrariesOfThatProcessorAreLoaded() {
        assertThat(System.getProperty("os.arch")).isEqualTo("aarch64");
        assertThat(Rdma.info().transport(Transport.SHM).isUsable()).isTrue();
        assertThat(Rdma.info().transport(Transport.VERBS).problems())
                .noneMatch(problem -> problem.description().contains("cannot load"));
    }
}
