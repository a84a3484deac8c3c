package io.reactorrdma.it.sanitized;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Rdma;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Part of every sanitized run, and of no other. */
class LoadedCheck {
    @ParameterizedTest
    @ValueSource(strings = {"", "_verbs", "_fabric"})
    void theLibraryThatGetsLoadedHasBothSanitizers(String suffix) throws IOException {
        String processor = System.getProperty("os.arch").replace("amd64", "x86_64");
        try (InputStream library = Rdma.class.getResourceAsStream(
                "/META-INF/native/linux-" + processor + "/libreactor_rdma" + suffix + ".so")) {
            String bytes = new String(library.readAllBytes(), ISO_8859_1);
            assertThat(bytes.contains("__asan_report_")).as("AddressSanitizer").isTrue();
            assertThat(bytes.contains("__ubsan_handle_"))
                    .as("UndefinedBehaviorSanitizer")
                    .isTrue();
        }
        assertThat(Files.readString(Path.of("/proc/self/maps"))).contains("libasan");
    }
}
