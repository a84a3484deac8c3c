package io.reactorrdma.internal.protocol.rma;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.internal.transport.TransportCapabilities;
import io.reactorrdma.internal.transport.TransportCapabilities.Feature;
import io.reactorrdma.internal.transport.VerbSet;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OrderingFenceTest {
    private static final Map<String, Set<Feature>> ORDERS = Map.of(
            "all",
            EnumSet.range(Feature.WRITE_AFTER_WRITE, Feature.SEND_AFTER_WRITE),
            "verbs",
            Set.of(Feature.WRITE_AFTER_WRITE, Feature.READ_AFTER_WRITE, Feature.SEND_AFTER_WRITE),
            "none",
            Set.of());

    private static OrderingFence fenceOf(Set<Feature> features) {
        return new OrderingFence(new TransportCapabilities(new VerbSet(0), features, 0, 0));
    }

    /** The transports here order more than a masked one claims to, so only this shows that the waiting happens. */
    @ParameterizedTest
    @CsvSource({
        "all,   WRITE,         WRITE READ EMULATED EMULATED_READ PERSIST",
        "all,   READ,          WRITE READ PERSIST",
        "all,   EMULATED,      EMULATED EMULATED_READ PERSIST",
        "all,   EMULATED_READ, EMULATED_READ PERSIST",
        "none,  PERSIST,       WRITE READ EMULATED EMULATED_READ PERSIST",
        "verbs, WRITE,         WRITE READ EMULATED EMULATED_READ PERSIST",
        "verbs, READ,          READ PERSIST",
        "none,  WRITE,         ''",
        "none,  READ,          READ PERSIST"
    })
    void onlyWhatTheTransportOrdersMayFollowAtOnce(String orders, OrderingClass first, String mayFollow) {
        OrderingFence ordering = fenceOf(ORDERS.get(orders));
        ordering.begin(first);
        assertThat(admitted(ordering)).isEqualTo(mayFollow);
        ordering.end(first);
        assertThat(admitted(ordering)).isEqualTo("WRITE READ EMULATED EMULATED_READ PERSIST");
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
        OrderingFence ordering = fenceOf(Set.of(Feature.OVERLAPS_WRITES));
        ordering.begin(OrderingClass.WRITE);
        ordering.onWrite(1000, 100);
        assertThat(ordering.admitsWrite(address, length)).isEqualTo(passes);
        assertThat(admitted(ordering)).isEmpty();
        ordering.end(OrderingClass.WRITE);
        assertThat(ordering.admitsWrite(address, length)).isTrue();
    }

    private static String admitted(OrderingFence ordering) {
        return Arrays.stream(OrderingClass.values())
                .filter(ordering::admits)
                .map(OrderingClass::name)
                .collect(Collectors.joining(" "));
    }
}
