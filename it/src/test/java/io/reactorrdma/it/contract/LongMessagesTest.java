package io.reactorrdma.it.contract;

import static io.reactorrdma.it.support.Checks.assertSame;
import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.eventually;
import static io.reactorrdma.it.support.Checks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Message;
import io.reactorrdma.it.support.Rig;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.Where;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.nio.ByteOrder;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Long messages from slices, which go through the peer's landing where the transport allows. */
class LongMessagesTest extends Contract {
    private static final int[] LENGTHS = {
        65_471, 65_472, 1 << 20, 300_000, 7, 900_000, (1 << 20) + 1, 700_000, 2_500_000
    };

    private Message message(Region source, int number) {
        return Message.of(source.slice(number, LENGTHS[number % LENGTHS.length]));
    }

    private boolean hasLanding(long allocatedBefore) {
        return rig.meter("rdma.memory.allocated") == allocatedBefore + (2 << 20);
    }

    /** Makes the server offer its landing, and returns whether it has. */
    private boolean warmUp(Rig.Pair pair, Region source) {
        long before = rig.meter("rdma.memory.allocated");
        await(pair.client().send(message(source, 1)).and(pair.server().receive().next()));
        boolean expected = (setup == Setup.ONE_POLLER || setup == Setup.TWO_POLLERS)
                && Set.of("", "tcp").contains(Where.provider());
        if (expected) {
            eventually("there is a landing", () -> hasLanding(before));
        }
        return expected;
    }

    @Test
    void everyLengthArrivesWholeAndInOrderWhetherItIsWantedAtOnceOrWaits() {
        Rig.Pair pair = rig.pair();
        Region source = rig.region(rig.clientSide, pattern(1, 2_600_000));
        warmUp(pair, source);
        int count = 2 * LENGTHS.length;
        CompletableFuture<Void> sent = pair.client()
                .send(Flux.range(0, count).map(i -> message(source, i)))
                .toFuture();

        AtomicInteger lent = new AtomicInteger();
        assertThat(await(pair.server()
                        .receive(slice -> slice.viewAsByteBuffer(ByteOrder.BIG_ENDIAN)
                                .equals(message(source, lent.getAndIncrement()).asByteBuffer()))
                        .take(LENGTHS.length)
                        .collectList()))
                .containsOnly(true);
        for (int i = LENGTHS.length; i < count; i++) {
            rig.settle(pair);
            assertSame(
                    await(pair.server().receive().take(1).single()).asByteArray(),
                    message(source, i).asByteArray());
        }
        await(sent);
    }

    @Test
    void aLandingLendsWithNoCopyTakesNoGrantOfTheUsersAndGoesWhenTheConnectionIsQuiet() {
        Rig.Pair pair = rig.pair(rig.server().maxGrants(1), rig.client());
        Region source = rig.region(rig.clientSide, pattern(2, 1_100_000));
        await(pair.server().expose(rig.region(rig.serverSide, 0), Access.READ));
        long before = rig.meter("rdma.memory.allocated");
        if (!warmUp(pair, source)) {
            await(pair.client().close());
            return;
        }
        // What is put together from parts is on the heap.
        Mono<Boolean> lentInPlace = pair.server()
                .receive(slice -> slice.viewAsByteBuffer(ByteOrder.BIG_ENDIAN).isDirect())
                .next()
                .zipWith(pair.client().send(message(source, 3)).thenReturn(true), (direct, sent) -> direct);
        eventually("a message is lent where it landed", () -> await(lentInPlace));

        eventually("the landing has gone", () -> rig.meter("rdma.memory.allocated") == before);
        eventually("the next one is used", () -> await(lentInPlace));
    }
}
