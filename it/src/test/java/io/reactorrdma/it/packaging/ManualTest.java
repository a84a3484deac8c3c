package io.reactorrdma.it.packaging;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Prerequisites;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The code and the links of the README and the docs. */
class ManualTest {
    private static final Pattern LINK = Pattern.compile("]\\(([^):#]*)(?:#([^)]*))?\\)");

    private static final String IMPORTS = """
            import io.reactorrdma.*;
            import io.reactorrdma.connection.*;
            import io.reactorrdma.endpoint.*;
            import io.reactorrdma.error.*;
            import io.reactorrdma.memory.*;
            import io.reactorrdma.rsocket.*;
            import io.rsocket.*;
            import io.rsocket.core.*;
            import io.rsocket.util.*;
            import java.nio.ByteBuffer;
            import java.nio.charset.*;
            import java.nio.file.*;
            import java.security.*;
            import java.time.Duration;
            import java.util.*;
            import javax.net.ssl.*;
            import reactor.core.publisher.*;
            import reactor.core.scheduler.*;
            import reactor.util.retry.*;
            """;

    /** Around statements, which may use {@code rdma}. */
    private static final String PROGRAM = IMPORTS + """
            public class Example {
                public static void main(String[] arguments) throws Exception {
                    Rdma rdma = Rdma.shared();
                    %s
                    rdma.dispose();
                }
            }
            """;

    /** Around Spring's components, which start with the properties on their page. */
    private static final String APPLICATION = IMPORTS + """
            import org.springframework.boot.*;
            import org.springframework.boot.autoconfigure.*;
            import org.springframework.context.annotation.*;
            import org.springframework.messaging.handler.annotation.*;
            import org.springframework.messaging.rsocket.*;
            import org.springframework.stereotype.*;

            @Configuration(proxyBeanMethods = false)
            @EnableAutoConfiguration
            public class Example {
                public static void main(String[] arguments) {
                    SpringApplication application = new SpringApplication(Example.class);
                    application.setWebApplicationType(WebApplicationType.NONE);
                    application.run(arguments).close();
                }
                %s
            }
            """;

    static List<Snippet> snippets() throws IOException {
        List<Snippet> all = new ArrayList<>();
        for (Path page : Snippet.pages()) {
            all.addAll(Snippet.of(page));
        }
        return all;
    }

    @ParameterizedTest
    @MethodSource("snippets")
    void codePrintsWhatItsCommentsSay(Snippet snippet, @TempDir Path folder) throws IOException {
        String code = snippet.code();
        boolean isSpring = code.startsWith("@");
        String source = code.startsWith("import") ? code : (isSpring ? APPLICATION : PROGRAM).formatted(code);
        String classPath = isSpring || snippet.page().equals("docs/netty.md")
                ? Files.readString(
                        Prerequisites.ROOT.resolve("samples/" + (isSpring ? "gateway" : "netty") + "/target/classpath"))
                : System.getProperty("java.class.path")
                        + File.pathSeparator
                        + Prerequisites.ROOT.resolve("it/target/rsocket/*");
        if (isSpring) {
            Files.writeString(folder.resolve("application.properties"), firstBlock(snippet.page(), "properties"));
        }
        Files.writeString(folder.resolve("Example.java"), source);

        if (code.contains(".p12")) {
            firstBlock(snippet.page(), "sh").lines().forEach(line -> run(folder, jdkCommand(line)));
        }
        run(folder, List.of(jdkTool("javac"), "-proc:none", "-parameters", "-cp", classPath, "Example.java"));
        List<String> printed = run(folder, Child.java("-cp", "." + File.pathSeparator + classPath, "Example"));

        assertThat(snippet.promisedLines()).isNotEmpty();
        assertThat(printed).containsSubsequence(snippet.promisedLines());
    }

    private static String jdkTool(String name) {
        return Path.of(System.getProperty("java.home"), "bin", name).toString();
    }

    private static List<String> jdkCommand(String line) {
        String[] words = line.split(" ");
        words[0] = jdkTool(words[0]);
        return List.of(words);
    }

    private static String firstBlock(String page, String language) throws IOException {
        return Files.readString(Prerequisites.ROOT.resolve(page))
                .replaceFirst("(?s).*?```" + language + "\n(.*?)```.*", "$1");
    }

    private static List<String> run(Path folder, List<String> command) {
        Child.Outcome outcome = new Child(new ProcessBuilder(command).directory(folder.toFile())).outcome();
        assertThat(outcome.status()).as(outcome.text()).isZero();
        return outcome.lines();
    }

    @Test
    void everyLinkLeadsSomewhereAndTheReadmeHasOneToEveryPage() throws IOException {
        String readme = Files.readString(Prerequisites.ROOT.resolve("README.md"));
        for (Path page : Snippet.pages()) {
            if (!page.endsWith("README.md")) {
                assertThat(readme).contains("(" + Prerequisites.ROOT.relativize(page) + ")");
            }
            for (MatchResult link :
                    LINK.matcher(Files.readString(page)).results().toList()) {
                Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
                assertThat(target).as(page + ": " + link.group()).exists();
                if (link.group(2) != null) {
                    assertThat(anchorsOf(target)).as(page + ": " + link.group()).contains(link.group(2));
                }
            }
        }
    }

    private static List<String> anchorsOf(Path page) throws IOException {
        return Files.readAllLines(page).stream()
                .filter(line -> line.startsWith("#"))
                .map(heading -> heading.toLowerCase(Locale.ROOT)
                        .replaceAll("[^\\w -]", "")
                        .strip()
                        .replace(' ', '-'))
                .toList();
    }
}
