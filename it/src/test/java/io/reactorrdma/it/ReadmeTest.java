package io.reactorrdma.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReadmeTest {
    @Test
    void theExamplePrintsWhatItsCommentsSay(@TempDir Path folder) throws IOException {
        String readme = Files.readString(Path.of(System.getProperty("it.root"), "README.md"));
        Matcher example = Pattern.compile("(?s)```java\n(.*?)```").matcher(readme);
        assertThat(example.find()).isTrue();
        String code = example.group(1);
        Path source = Files.writeString(folder.resolve("Example.java"), code);

        Child.Outcome run = new Child(new ProcessBuilder(Child.java(source.toString()))).outcome();
        assertThat(run.status()).as(run.text()).isZero();
        assertThat(run.lines())
                .isNotEmpty()
                .isEqualTo(code.lines()
                        .filter(line -> line.contains("println"))
                        .map(line -> line.substring(line.indexOf("// ") + 3))
                        .toList());
    }
}
