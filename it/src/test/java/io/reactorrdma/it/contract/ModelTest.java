package io.reactorrdma.it.contract;

import io.reactorrdma.it.contract.model.Trial;
import io.reactorrdma.it.support.Checks;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Random operations, cancels, revokes and closes from several threads, against a model of the promises. */
class ModelTest extends Contract {
    static LongStream seeds() {
        long first = Checks.SEED;
        return LongStream.range(
                first, first + Integer.getInteger("it.trials", Boolean.getBoolean("it.guest") ? 3 : 12));
    }

    @ParameterizedTest(name = "seed {0}")
    @MethodSource("seeds")
    void whatHappensIsWhatThePromisesAllow(long seed) {
        new Trial(fixture, seed).run();
    }
}
