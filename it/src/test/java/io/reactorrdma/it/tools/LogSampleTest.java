package io.reactorrdma.it.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.TestTransport;
import io.reactorrdma.samples.Main;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The log sample, as a user runs it. */
class LogSampleTest {
    @TempDir
    Path folder;

    private Child follower(String address) {
        Child follower = Child.of(
                Main.class,
                "sample",
                "log",
                "follower",
                address,
                folder.resolve("follower").toString());
        while (!follower.nextLine().equals(address)) {
            assertThat(folder.resolve("follower")).exists();
        }
        return follower;
    }

    private List<String> lead(String address, String input) throws IOException {
        List<String> command = Child.java(
                Main.class.getName(),
                "sample",
                "log",
                "leader",
                folder.resolve("leader").toString(),
                address);
        Path lines = Files.writeString(folder.resolve("input"), input);
        return new Child(new ProcessBuilder(command).redirectInput(lines.toFile()))
                .outcome()
                .lines();
    }

    private List<String> read(String name) {
        return ToolsTest.run("sample", "log", "read", folder.resolve(name).toString())
                .lines();
    }

    @Test
    void byItselfItKillsAFollowerThatThenCatchesUp() {
        assertThat(ToolsTest.run("sample", "log").text()).contains("follower 0 holds 10000 after its restart");
    }

    @Test
    void aFollowerWhoseDiskHasDamagedARecordGetsItAgain() throws IOException {
        String address = TestTransport.freeAddress();
        Child first = follower(address);
        try (first) {
            assertThat(lead(address, "one\n\nthree\n"))
                    .containsExactly("acknowledged 0", "acknowledged 1", "acknowledged 2");
        }
        byte[] bytes = Files.readAllBytes(folder.resolve("follower"));
        bytes[4096 + 32] ^= 1;
        Files.write(folder.resolve("follower"), bytes);
        assertThat(read("follower")).hasSize(3).last().asString().contains("damaged");

        Child second = follower(address);
        try (second) {
            assertThat(lead(address, "four\n")).containsExactly("acknowledged 3");
        }

        assertThat(read("follower")).containsExactly("one", "", "three", "four");
    }

    @Test
    void aFileThatIsNotALogIsRefusedAndLeftAsItIs() throws IOException {
        Files.writeString(folder.resolve("leader"), "my notes");

        assertThat(lead("shm://nobody", "")).singleElement().asString().contains("is not a log");

        assertThat(folder.resolve("leader")).hasContent("my notes");
    }

    /** These bytes must stay readable in every release. */
    @Test
    void aFileOfVersionOneOpens() throws IOException {
        byte[] bytes = new byte[8192];
        place(bytes, 0, "5252444d414c4f47" + "0100000000000000" + "0100000000000000");
        place(bytes, 512, "1000000000000000");
        place(bytes, 4096, "03000000" + "dbb0fba1" + "6f6e65");
        Files.write(folder.resolve("old"), bytes);

        assertThat(read("old")).containsExactly("one");
    }

    private static void place(byte[] bytes, int offset, String hex) {
        byte[] part = HexFormat.of().parseHex(hex);
        System.arraycopy(part, 0, bytes, offset, part.length);
    }
}
