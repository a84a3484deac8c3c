package io.reactorrdma.internal.protocol.codec;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.reactorrdma.endpoint.Verb;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.transport.VerbSet;
import io.reactorrdma.internal.transport.queuepair.PacketHeader;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

/** The bytes here are version 4 of the protocol, as docs/wire-protocol.md has it. */
class CodecsTest {
    private static final HexFormat HEX = HexFormat.of();
    private static final Hello HELLO = new Hello(
            VerbSet.of(Set.of(Verb.WRITE, Verb.READ, Verb.REVOKE)::contains),
            PacketHeader.parameters(16, 10, 1024),
            1 << 20,
            64 << 20,
            4096,
            0x0102030405060708L,
            Hello.SECRET,
            0);
    private static final GrantOffer OFFER =
            new GrantOffer(2, "é", 20, 3, 11, GrantOffer.Durability.NONE, 3, 16, new long[] {1003, 7, 1016, 8});

    private static ByteBuffer wrap(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN);
    }

    @Test
    void aHelloHasItsLayoutAndSurvivesPadding() {
        assertThat(HEX.formatHex(HELLO.encode()))
                .isEqualTo("5252444d" + "06060100" + "14040000" + "00001000" + "00000004" + "00100000"
                        + "0807060504030201" + "10000a0000040000" + "0000000000000000");
        assertThat(Hello.decode(Arrays.copyOf(HELLO.encode(), 56))).isEqualTo(HELLO);
    }

    @Test
    void aPeerOfAnotherVersionIsToldSo() {
        byte[] other = HELLO.encode();
        other[4] = 1;
        assertThatThrownBy(() -> Hello.decode(other)).hasMessageContaining("version 6, and the other has 1");
    }

    @Test
    void aRefusalCarriesItsLengthAndStaysOneLine() {
        assertThat(Hello.reasonOf(Arrays.copyOf(Hello.refusal("no\nway"), 148))).isEqualTo("no?way");
        assertThat(Hello.refusal("x".repeat(500))).hasSizeLessThanOrEqualTo(148);
    }

    @Test
    void aGrantHasItsLayoutAndFindsTheWindowOfAnOffset() {
        byte[] bytes = OFFER.encode();
        assertThat(HEX.formatHex(bytes))
                .isEqualTo("0200000000000000" + "1400000000000000" + "1000000000000000" + "01000000" + "030b0302"
                        + "02000000" + "c3a9" + "eb03000000000000" + "0700000000000000" + "f803000000000000"
                        + "0800000000000000");
        GrantOffer offer = GrantOffer.decode(wrap(bytes), 0, bytes.length);
        assertThat(offer.name()).isEqualTo("é");
        assertThat(List.of(offer.addressAt(12), offer.keyAt(12), offer.roomAt(12)))
                .containsExactly(1015L, 7L, 1L);
        assertThat(List.of(offer.addressAt(13), offer.keyAt(13), offer.roomAt(13)))
                .containsExactly(1016L, 8L, 16L);
    }

    @Test
    void descriptorsAndMetadataHaveTheirLayouts() {
        byte[] descriptor = Descriptor.encode(0, 1);
        assertThat(HEX.formatHex(descriptor)).isEqualTo("52524701" + "0100000000000000" + "157c4a7fb979379e");
        assertThat(Descriptor.decode(0, descriptor)).isEqualTo(1);
        assertThat(HEX.formatHex(MetadataCodec.encode(Map.of("k", "vv")))).isEqualTo("01006b" + "02007676");
    }

    @Property(seed = "1")
    void damagedBytesAreReadOrRefusedButBreakNothing(@ForAll long seed) {
        SplittableRandom random = new SplittableRandom(seed);
        Map<byte[], Consumer<byte[]>> codecs = Map.of(
                HELLO.encode(), Hello::decode,
                Hello.refusal("why"), Hello::reasonOf,
                Descriptor.encode(1, 2), bytes -> Descriptor.decode(1, bytes),
                MetadataCodec.encode(Map.of("key", "value")),
                        bytes -> MetadataCodec.decode(wrap(bytes), 0, bytes.length),
                OFFER.encode(), CodecsTest::useLastByte);
        codecs.forEach((sound, decode) -> {
            byte[] damaged =
                    Arrays.copyOf(sound, random.nextBoolean() ? sound.length : 1 + random.nextInt(sound.length));
            damaged[random.nextInt(damaged.length)] = (byte) random.nextInt();
            Throwable thrown = catchThrowable(() -> decode.accept(damaged));
            assertThat(thrown == null || thrown instanceof RdmaException)
                    .as("%s", thrown)
                    .isTrue();
        });
    }

    private static void useLastByte(byte[] bytes) {
        GrantOffer offer = GrantOffer.decode(wrap(bytes), 0, bytes.length);
        if (offer.windowRights() != 0) {
            offer.keyAt(offer.length() - 1);
        }
    }
}
