package io.reactorrdma.it.stored;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.Rdma;
import io.reactorrdma.it.support.Child;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A JVM that ends normally writes its file regions back, though nobody has closed them. */
class ExitTest {
    /** Takes a file, and how to end. */
    static final class Forgetful {
        private Forgetful() {}

        public static void main(String[] arguments) throws InterruptedException {
            Rdma.builder().build().file(Path.of(arguments[0]), 1).putByte(0, (byte) 'a');
            System.gc();
            System.out.println("written");
            if (arguments[1].equals("exit")) {
                System.exit(0);
            } else if (arguments[1].equals("signal")) {
                Thread.currentThread().join();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"return", "exit", "signal"})
    void aFileIsWrittenBack(String how, @TempDir Path folder) {
        Path file = folder.resolve("file");
        try (Child child = Child.of(Forgetful.class, file.toString(), how)) {
            assertThat(child.nextLine()).isEqualTo("written");
            if (how.equals("signal")) {
                child.signal("TERM");
            }
            assertThat(child.outcome().lines()).isEmpty();
        }

        assertThat(file).hasContent("a");
    }
}
