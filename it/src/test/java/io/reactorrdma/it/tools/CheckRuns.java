package io.reactorrdma.it.tools;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.samples.check.cases.Case;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.xpath.XPathFactory;

/** What the tests of {@code check} share. */
final class CheckRuns {
    static final Path JAR = Prerequisites.ROOT.resolve("samples/target/reactor-rdma-tools.jar");
    static final List<String> CASES = Case.all().stream().map(Case::name).toList();

    private CheckRuns() {}

    static List<String> jar(String... arguments) {
        List<String> command = new ArrayList<>(List.of(Child.java().get(0), "-jar", JAR.toString()));
        command.addAll(List.of(arguments));
        return command;
    }

    /** Writes an exclude file that leaves these cases. */
    static String only(Path folder, String... kept) throws IOException {
        List<String> others = new ArrayList<>(CASES);
        others.removeAll(List.of(kept));
        return Files.write(folder.resolve("exclude"), others).toString();
    }

    /** Reads up to the line that names an end, and returns its process. */
    static ProcessHandle end(Child check, String role) {
        String line = skipTo(check, role + " ");
        return ProcessHandle.of(Long.parseLong(line.substring(line.lastIndexOf(' ') + 1)))
                .orElseThrow();
    }

    static String skipTo(Child check, String start) {
        String line = check.nextLine();
        while (!line.startsWith(start)) {
            assertThat(line).doesNotStartWith("error");
            line = check.nextLine();
        }
        return line;
    }

    static void freeze(ProcessHandle process) {
        Child.Outcome sent = new Child(new ProcessBuilder("kill", "-STOP", Long.toString(process.pid()))).outcome();
        assertThat(sent.status()).as(sent.text()).isZero();
    }

    static String query(Path xml, String path) throws Exception {
        return XPathFactory.newInstance()
                .newXPath()
                .evaluate(
                        path,
                        DocumentBuilderFactory.newInstance()
                                .newDocumentBuilder()
                                .parse(xml.toFile()));
    }

    /** Returns what is in a folder, and the processes that have it as their TMPDIR. */
    static List<String> traces(Path temporary) {
        Stream<String> processes = ProcessHandle.allProcesses()
                .filter(process -> environment(process).contains("TMPDIR=" + temporary + "\0"))
                .map(process -> process.info().toString());
        return Stream.concat(Stream.of(temporary.toFile().list()), processes).toList();
    }

    private static String environment(ProcessHandle process) {
        try {
            return Files.readString(Path.of("/proc/" + process.pid() + "/environ"), ISO_8859_1);
        } catch (IOException goneOrNotOurs) {
            return "";
        }
    }
}
