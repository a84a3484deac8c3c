package io.reactorrdma.it.lint;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Prerequisites;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The linters that the compilers do not run themselves. */
class LintTest {
    private static final int MINUTES = 15;

    @ParameterizedTest(name = "{0}")
    @ValueSource(strings = {"java", "c", "shell"})
    @Timeout(value = MINUTES, unit = TimeUnit.MINUTES)
    void findsNothing(String language) {
        ProcessBuilder lint =
                new ProcessBuilder(Prerequisites.ROOT.resolve("scripts/lint").toString(), language);
        Child.Outcome outcome = new Child(lint).outcome(Duration.ofMinutes(MINUTES));
        assertThat(outcome.status()).as(outcome.text()).isZero();
    }
}
