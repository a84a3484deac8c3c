package io.reactorrdma.it.durable;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.error.StorageException;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Flush;
import io.reactorrdma.memory.Region;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A file system of 64 KiB, which only a child process sees. */
public class FullDiskTest {
    public static void main(String[] arguments) {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            Region region = fixture.keepRegion(fixture.serverSide.file(Path.of(arguments[0], "file"), 1 << 20));
            RemoteRegion remote =
                    fixture.share(fixture.pair(), region, Access.WRITE).remote();
            await(remote.write(0, ByteBuffer.wrap(pattern(1, 1000))).then(remote.flush(Flush.DURABLE)));
            await(remote.write(0, ByteBuffer.wrap(pattern(2, 100_000))));
            System.out.println("flush: " + failure(StorageException.class, remote.flush(Flush.DURABLE)));
            System.out.println("write: " + failure(StorageException.class, remote.write(0, ByteBuffer.allocate(1))));
        }
    }

    @Test
    void aFullDiskFailsTheFlushAndTheWritesAfterIt(@TempDir Path folder) {
        List<String> command = new ArrayList<>(Prerequisites.withMount("size=64k", folder));
        command.addAll(Child.java(FullDiskTest.class.getName(), folder.toString()));

        Child.Outcome outcome = new Child(new ProcessBuilder(command)).outcome();

        assertThat(outcome.status()).as(outcome.text()).isZero();
        assertThat(outcome.text()).containsPattern("flush: .*No space left").containsPattern("write: .*No space left");
    }
}
