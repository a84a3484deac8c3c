package io.reactorrdma.it.suites;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.abort;

import io.reactorrdma.it.suites.Verdict.Status;
import io.reactorrdma.it.support.Prerequisites;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each way in which a suite can go wrong fails it. */
class ExecutionTest {
    @TempDir
    Path folder;

    private final Suite suite = new Suite("trial", Part.GATE, 1);

    /** Run by the tests below, one method at a time. */
    static class Specimen {
        @Test
        void passes() {
            assertThat(Path.of("log")).exists();
        }

        @Test
        void doesNotApply() {
            abort("it is for another transport");
        }

        @Test
        void isForAnotherMachine() {
            Prerequisites.machineWith("a teapot", false);
        }

        @Test
        void fails() {
            fail("as it should");
        }

        @Test
        void exitsWithZero() {
            Runtime.getRuntime().halt(0);
        }

        @Test
        void crashes() {
            System.out.println("last words");
            Runtime.getRuntime().halt(134);
        }

        @Test
        void leavesEvidence() throws IOException {
            Files.writeString(Path.of(Launch.FINDING + ".17"), "heap-use-after-free\0");
            System.out.println("WARNING in native method: a call with an exception pending");
        }
    }

    private Result run(String methods, int leastTests) throws IOException, InterruptedException {
        Job job = new Job(suite, List.of(Specimen.class.getName()), List.of(".*#(" + methods + ")"), true);
        return new Execution(job, folder).run(List.of(), leastTests);
    }

    private static List<String> failures(Result result) {
        return result.with(Status.FAILED).stream()
                .map(failure -> failure.name() + ": " + failure.details())
                .toList();
    }

    @Test
    void aSkipCountsOnlyIfAnotherMachineWouldRunTheTest() throws Exception {
        String three = "passes|doesNotApply|isForAnotherMachine";

        assertThat(failures(run(three, 3))).singleElement().asString().contains("It ran 2 tests, and should run 3");
        assertThat(failures(run(three, 2))).isEmpty();
        assertThat(folder.resolve("TEST-suite.xml")).doesNotExist();
    }

    @Test
    void aPatternOfWhichNothingRan() throws Exception {
        Job job = new Job(suite, List.of(Specimen.class.getName()), List.of(".*#passes", ".*#doesNotApply"), false);

        assertThat(failures(new Execution(job, folder).run(List.of(), 1)))
                .singleElement()
                .asString()
                .contains("No test like *#doesNotApply ran");
    }

    @Test
    void aTestThatFails() throws Exception {
        assertThat(failures(run("passes|fails", 2))).singleElement().asString().contains("fails()", "as it should");
    }

    @Test
    void aJvmThatEndsEarly() throws Exception {
        assertThat(failures(run("exitsWithZero", 1))).singleElement().asString().contains("It ran 0 tests");
        assertThat(failures(run("crashes", 1))).singleElement().asString().contains("134", "last words");
    }

    @Test
    void aFindingOrAComplaintOfTheJvmWhichAlsoReachTheXml() throws Exception {
        assertThat(run("leavesEvidence", 1).passed()).isFalse();

        assertThat(JunitXml.read(folder.resolve("TEST-suite.xml")))
                .allMatch(verdict -> verdict.status() == Status.FAILED)
                .extracting(Verdict::details)
                .containsExactly("WARNING in native method: a call with an exception pending", "heap-use-after-free?");
    }

    @Test
    void aSuiteThatCannotBePrepared() throws Exception {
        suite.with(launch -> Prerequisites.prepare("a library", "sh", "-c", "echo install it; false"));

        assertThat(failures(run("passes", 1))).singleElement().asString().contains("a library", "install it");
    }
}
