package io.reactorrdma.it.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Prerequisites;
import java.io.IOException;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Test;

/** What the library's three jars hold. */
class ArtifactsTest {

    private static List<String> namesIn(String suffix) throws IOException {
        try (ZipFile jar = new ZipFile(Prerequisites.jar(suffix).toFile())) {
            return jar.stream().map(ZipEntry::getName).toList();
        }
    }

    @Test
    void theLibraryAndItsSourcesCarryTheLicence() throws IOException {
        assertThat(namesIn("")).contains("META-INF/LICENSE");
        assertThat(namesIn("-sources")).contains("META-INF/LICENSE", "io/reactorrdma/Rdma.java");
    }

    @Test
    void theJavadocHasThePublicApiAlone() throws IOException {
        assertThat(namesIn("-javadoc"))
                .anyMatch(name -> name.endsWith("io/reactorrdma/connection/Connection.html"))
                .noneMatch(name -> name.contains("internal"));
    }
}
