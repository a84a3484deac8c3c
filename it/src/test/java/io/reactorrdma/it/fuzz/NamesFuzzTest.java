package io.reactorrdma.it.fuzz;

import static io.reactorrdma.it.support.Checks.await;
import static io.reactorrdma.it.support.Checks.failure;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.AccessException;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.protocol.codec.Descriptor;
import io.reactorrdma.it.support.ConnectionFixture;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;

/** What a user passes on from elsewhere: descriptors, and addresses, which are only parsed. */
class NamesFuzzTest extends Fuzz {
    private static final int ID = 4;
    private static final int CHECK = 12;
    private static final int PER_ROUND = 20;
    private static final List<String> ADDRESSES = List.of(
            "shm://orders.v1",
            "localhost:7471",
            "rdma://[fe80::1%eth0]:65535/",
            "verbs://127.0.0.1:0",
            "FABRIC://[::1]:7471?provider=tcp%3Bofi_rxm");

    @Test
    void descriptors() {
        ConnectionFixture.Pair pair = fixture.pair();
        byte[] valid = fixture.share(pair, 24).grant().descriptor();
        rounds(mutator -> {
            for (int i = 0; i < PER_ROUND; i++) {
                byte[] bytes = mutator.mutate(valid);
                Mono<RemoteRegion> opening = pair.client().remoteRegion(bytes);
                if (Arrays.equals(bytes, valid)) {
                    assertThat(await(opening).length()).isEqualTo(24);
                } else if (namesALaterGrant(bytes, valid)) {
                    opening.subscribe().dispose();
                } else {
                    assertThat(failure(RdmaException.class, opening))
                            .isInstanceOfAny(InvalidArgumentException.class, AccessException.class);
                }
            }
        });
    }

    /** Changes to the id and to the check can match. Opening then waits for that grant to be announced. */
    private static boolean namesALaterGrant(byte[] bytes, byte[] valid) {
        if (bytes.length != valid.length) {
            return false;
        }
        long check = ByteBuffer.wrap(valid).order(LITTLE_ENDIAN).getLong(CHECK);
        long nonce = ByteBuffer.wrap(Descriptor.encode(check, 1))
                .order(LITTLE_ENDIAN)
                .getLong(CHECK);
        long id = ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN).getLong(ID);
        return id > 1 && Arrays.equals(bytes, Descriptor.encode(nonce, id));
    }

    @Test
    void addresses() {
        rounds(mutator -> {
            for (int i = 0; i < 5 * PER_ROUND; i++) {
                String text = new String(mutator.mutate(mutator.pick(ADDRESSES).getBytes(UTF_8)), UTF_8);
                Address address;
                try {
                    address = Address.parse(text);
                } catch (InvalidArgumentException e) {
                    assertThat(mutator.isIdle).as("%s was refused", text).isFalse();
                    assertThat(e.getMessage()).doesNotContainPattern("\\p{Cc}");
                    continue;
                }
                assertThat(Address.parse(address.toString())).as(text).isEqualTo(address);
            }
        });
    }
}
