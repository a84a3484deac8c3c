package io.reactorrdma.it.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import java.io.IOException;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.junit.jupiter.api.DynamicContainer;
import org.junit.jupiter.api.DynamicTest;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.ClassNameFilter;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TagFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs tests in another JVM, perhaps in the guest, and shows their results as tests of this one. */
public final class Report implements TestExecutionListener {
    public static final String WITHOUT_TAG = "it.withoutTag";
    public static final String WITHOUT_CLASS = "it.withoutClass";

    private static final String COMPLETE = "COMPLETE";

    private final PrintStream out;
    private long startedNanos;

    private Report(PrintStream out) {
        this.out = out;
    }

    /** Takes the file to write, and then packages and classes to run. */
    public static void main(String[] arguments) throws IOException {
        LauncherDiscoveryRequestBuilder request = LauncherDiscoveryRequestBuilder.request();
        for (String name : Arrays.copyOfRange(arguments, 1, arguments.length)) {
            request.selectors(
                    name.endsWith("Test")
                            ? DiscoverySelectors.selectClass(name)
                            : DiscoverySelectors.selectPackage(name));
        }
        if (System.getProperty(WITHOUT_TAG) != null) {
            request.filters(TagFilter.excludeTags(System.getProperty(WITHOUT_TAG)));
        }
        if (System.getProperty(WITHOUT_CLASS) != null) {
            request.filters(ClassNameFilter.excludeClassNamePatterns(".*\\." + System.getProperty(WITHOUT_CLASS)));
        }
        try (PrintStream out = new PrintStream(Files.newOutputStream(Path.of(arguments[0])), true, UTF_8)) {
            LauncherFactory.create().execute(request.build(), new Report(out));
            out.println(COMPLETE);
        }
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        startedNanos = System.nanoTime();
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        if (test.isTest() || result.getStatus() != TestExecutionResult.Status.SUCCESSFUL) {
            StringWriter trace = new StringWriter();
            result.getThrowable().ifPresent(error -> error.printStackTrace(new PrintWriter(trace)));
            String name = test.getUniqueIdObject().getSegments().stream()
                    .skip(1)
                    .map(segment -> segment.getValue().replaceAll("\\w+\\.", ""))
                    .collect(Collectors.joining(" "));
            long millis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startedNanos);
            out.println(result.getStatus() + "|" + millis + "|" + name + "|"
                    + trace.toString().replace("\n", "\\n"));
        }
    }

    /** Returns a test for each result in a file, and one that fails unless the run was whole and not empty. */
    public static DynamicContainer read(String title, Path file, String log) throws IOException {
        List<String> lines = Files.exists(file) ? Files.readAllLines(file) : List.of();
        List<DynamicTest> tests = new ArrayList<>();
        for (String line : lines) {
            String[] fields = line.split("\\|", 4);
            if (fields.length == 4) {
                tests.add(DynamicTest.dynamicTest(fields[2], () -> {
                    assumeFalse(fields[0].equals("ABORTED"), fields[3]);
                    assertThat(fields[0])
                            .as("%s, %s: %s", title, fields[2], fields[3].replace("\\n", "\n"))
                            .isEqualTo("SUCCESSFUL");
                }));
            }
        }
        tests.add(DynamicTest.dynamicTest("ran to its end", () -> {
            assertThat(lines.size() > 1 && lines.contains(COMPLETE))
                    .as("%s ran to its end. Its output:%n%s", title, log)
                    .isTrue();
        }));
        return DynamicContainer.dynamicContainer(title, tests);
    }
}
