package io.reactorrdma.it.suites;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Prerequisites;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs it/c/shm_fuzz.c, which needs no JVM and so also has the leak checker. */
class ShmFuzzTest {
    @Test
    void slotsWindowsAndNotes(@TempDir Path folder) throws IOException {
        Path sources = Prerequisites.ROOT.resolve("native");
        List<String> options = new ArrayList<>(List.of(
                "-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-I" + sources + "/include"));
        try (Stream<Path> shm = Files.list(sources.resolve("transport/shm"))) {
            shm.map(Path::toString).filter(file -> file.endsWith(".c")).forEach(options::add);
        }
        Stream.of("memory/memory.c", "transport/common/epoll_channel.c", "transport/common/acceptor.c")
                .forEach(file -> options.add(sources.resolve(file).toString()));
        Path program = Prerequisites.compiled(folder, "shm_fuzz", options.toArray(String[]::new));
        String seed = Long.toString(Checks.SEED);
        String rounds = Long.toString(200 * Long.getLong("it.fuzzRounds", 100));
        Child.Outcome outcome = new Child(new ProcessBuilder(program.toString(), seed, rounds)).outcome();
        assertThat(outcome.status())
                .as("with --seed %s: %s", seed, outcome.text())
                .isZero();
    }
}
