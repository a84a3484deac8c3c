package io.reactorrdma.it.cards;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Cards;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.TestTransport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Counts what would bound a fast card, in the work requests that Soft-RoCE is handed. */
class PostsTest {
    private static final int WRITE = 0;
    private static final int SEND = 2;
    private static final int BIND = 8;

    @TempDir
    Path folder;

    private String output;

    private record Request(int opcode, int length, boolean signalled) {
        static Request parse(String text) {
            String[] fields = text.replace("!", "").split(":");
            return new Request(Integer.parseInt(fields[0]), Integer.parseInt(fields[1]), text.endsWith("!"));
        }
    }

    private void run(List<String> prefix, String work) throws IOException {
        Prerequisites.machineWith("Soft-RoCE", Files.exists(Path.of("/sys/class/infiniband/rxe0")));
        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxrwxrwx"));
        List<String> command = new ArrayList<>(prefix);
        command.addAll(List.of("env", "CARD_POSTS=" + folder.resolve("posts"), "CARD_SLOW_BINDS=1"));
        command.addAll(Cards.environment(Path.of(System.getProperty(Cards.SHIM)), "connectx-44"));
        command.addAll(Child.java(
                "-Xmx4g",
                "-D" + TestTransport.ADDRESS + "=" + TestTransport.freeAddress(),
                Posts.class.getName(),
                work));
        Child.Outcome outcome = new Child(new ProcessBuilder(command)).outcome(Checks.TIMEOUT.multipliedBy(8));
        output = outcome.text();

        assertThat(outcome.status())
                .as(output.replaceAll("=[0-9:!, ]{200,}", "=..."))
                .isZero();
    }

    private List<String> doorbells(String name) {
        return List.of(output.split("(?m)^" + name + "=")[1]
                .lines()
                .findFirst()
                .orElseThrow()
                .split(","));
    }

    private List<Request> requests(String name) {
        return doorbells(name).stream()
                .flatMap(chain -> Stream.of(chain.split(" ")))
                .map(Request::parse)
                .toList();
    }

    private long bytes(String name, Predicate<Request> chosen) {
        return requests(name).stream().filter(chosen).mapToLong(Request::length).sum();
    }

    @Test
    void aStreamIsBatchedSeldomSignalledAndFillsAFastLinkAndAGrantFollowsItsBindAtOnce() throws IOException {
        run(List.of(), "streams");
        List<Request> full = requests("steady").stream()
                .filter(request -> request.length() > 512)
                .toList();
        long signalled = full.stream().filter(Request::signalled).count();
        System.out.println(full.size() + " packets of messages, " + signalled + " signalled, "
                + doorbells("steady").size() + " doorbells at both ends, " + bytes("unanswered", request -> true)
                + " bytes in flight");
        // The stream's first packets are signalled one by one.
        assertThat(signalled).isBetween(1L, 16 + full.size() / 16L + 1);
        assertThat(doorbells("steady")).as("for 200,000 messages").hasSizeLessThan(1000);
        assertThat(bytes("unanswered", request -> true))
                .as("400 Gb/s for 20 us")
                .isGreaterThan(1_000_000);
        // With CARD_SLOW_BINDS, an offer that waited for its bind would never go.
        assertThat(requests("grant")).extracting(Request::opcode).containsSubsequence(BIND, SEND);
    }

    @Test
    @Tag("heavy")
    void aMessageOf64MebibytesIsCopiedByNoCpu() throws IOException {
        run(List.of(), "long");
        // No buffer of the library's is longer than 64 KiB, so these come from the caller's memory.
        assertThat(bytes("long", request -> request.opcode() == WRITE && request.length() > 64 << 10))
                .isGreaterThan(Posts.LONG - (1 << 20));
        assertThat(bytes("long", request -> request.opcode() == WRITE)).isEqualTo(Posts.LONG);
        assertThat(output.lines()).contains("in place: true");
    }

    @Test
    @Tag("heavy")
    @Timeout(value = 15, unit = TimeUnit.MINUTES)
    void aThousandBusyConnectionsSendFullTransfersWithEightMebibytesOfLockedMemory() throws IOException {
        run(Prerequisites.withMemlock(8 << 20), "1000");
        long whole = requests("round 2").stream()
                .filter(request -> request.length() > 50_000)
                .count();
        System.out.println(whole + " of 1000 messages took a full-size transfer. By KiB: "
                + requests("round 2").stream().collect(groupingBy(request -> request.length() >> 10, counting())));
        assertThat(whole)
                .as("all but those of the first connections, which have receives of their own")
                .isGreaterThan(900);
    }
}
