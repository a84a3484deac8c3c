package io.reactorrdma.internal.link;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.internal.jni.Abilities;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OrderingTest {
    private static final int VERBS =
            Abilities.WRITE_AFTER_WRITE | Abilities.READ_AFTER_WRITE | Abilities.SEND_AFTER_WRITE;

    /** The transports here order more than a masked one claims to, so only this shows that the waiting happens. */
    @ParameterizedTest
    @CsvSource({
        "all,   WRITE,         WRITE READ SUPPLIED SUPPLIED_READ PERSIST",
        "all,   READ,          WRITE READ PERSIST",
        "all,   SUPPLIED,      SUPPLIED SUPPLIED_READ PERSIST",
        "all,   SUPPLIED_READ, SUPPLIED_READ PERSIST",
        "none,  PERSIST,       WRITE READ SUPPLIED SUPPLIED_READ PERSIST",
        "verbs, WRITE,         WRITE READ SUPPLIED SUPPLIED_READ PERSIST",
        "verbs, READ,          READ PERSIST",
        "none,  WRITE,         ''",
        "none,  READ,          READ PERSIST"
    })
    void onlyWhatTheTransportOrdersMayFollowAtOnce(String orders, Effect first, String mayFollow) {
        Ordering ordering = new Ordering(
                Map.of("all", Abilities.ORDERS, "verbs", VERBS, "none", 0).get(orders));
        ordering.begin(first);
        assertThat(admitted(ordering)).isEqualTo(("NONE " + mayFollow).strip());
        ordering.end(first);
        assertThat(admitted(ordering)).isEqualTo("NONE WRITE READ SUPPLIED SUPPLIED_READ PERSIST");
    }

    @ParameterizedTest
    @CsvSource({
        "900, 100, true",
        "1100, 9, true",
        "900, 101, false",
        "1099, 50, false",
        "1010, 20, false",
        "2000, 8, false"
    })
    void whereWritesOverlapOneWaitsOnlyForTheSameBytesOrIfItMayBeAFlag(long address, int length, boolean passes) {
        Ordering ordering = new Ordering(Abilities.OVERLAPS_WRITES);
        ordering.begin(Effect.WRITE);
        ordering.onWrite(1000, 100);
        assertThat(ordering.admitsWrite(address, length)).isEqualTo(passes);
        assertThat(admitted(ordering)).isEqualTo("NONE");
        ordering.end(Effect.WRITE);
        assertThat(ordering.admitsWrite(address, length)).isTrue();
    }

    private static String admitted(Ordering ordering) {
        return Arrays.stream(Effect.values())
                .filter(ordering::admits)
                .map(Effect::name)
                .collect(Collectors.joining(" "));
    }
}
