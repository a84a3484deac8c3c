package io.reactorrdma.samples.check.cases;

import io.reactorrdma.connection.Message;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.memory.Slice;
import io.reactorrdma.samples.support.Failure;
import java.nio.ByteBuffer;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** The checks that cases make. Each throws a {@link Failure} that says what was found. */
final class Expect {
    private Expect() {}

    /** Waits for the value. */
    static <T> T value(Mono<T> operation) {
        return operation.blockOptional().orElseThrow(() -> new Failure("An operation ended without its result."));
    }

    static void equal(String what, @Nullable Object actual, Object expected) {
        Failure.require(expected.equals(actual), what + " is " + actual + ", not " + expected + ".");
    }

    static void same(String what, Message actual, byte[] expected) {
        same(what, actual.asByteBuffer(), expected);
    }

    static void same(String what, Slice actual, byte[] expected) {
        same(what, actual.asByteBuffer(), expected);
    }

    static void same(String what, ByteBuffer actual, byte[] expected) {
        Failure.require(
                actual.remaining() == expected.length,
                what + " has " + actual.remaining() + " bytes, not " + expected.length + ".");
        int at = actual.mismatch(ByteBuffer.wrap(expected));
        if (at >= 0) {
            throw new Failure(String.format(
                    Locale.ROOT,
                    "%s has 0x%02x, not 0x%02x, at byte %d of %d.",
                    what,
                    actual.get(actual.position() + at),
                    expected[at],
                    at,
                    expected.length));
        }
    }

    /** Waits for the operation to fail in this way. */
    static <E extends RdmaException> E refused(String what, Mono<?> operation, Class<E> kind) {
        return operation
                .then(Mono.<E>empty())
                .onErrorResume(kind, Mono::just)
                .blockOptional()
                .orElseThrow(() -> new Failure(what + " succeeded, and should have been refused."));
    }
}
