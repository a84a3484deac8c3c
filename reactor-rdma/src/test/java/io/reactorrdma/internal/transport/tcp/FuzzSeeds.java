package io.reactorrdma.internal.transport.tcp;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.internal.bootstrap.DeviceOffer;
import io.reactorrdma.internal.bootstrap.FrontDoor;
import io.reactorrdma.internal.memory.AccessFlags;
import io.reactorrdma.internal.protocol.codec.Frames;
import io.reactorrdma.internal.protocol.codec.GrantOffer;
import io.reactorrdma.internal.protocol.codec.Hello;
import io.reactorrdma.internal.protocol.codec.MetadataCodec;
import io.reactorrdma.internal.protocol.codec.MoveOffer;
import io.reactorrdma.internal.protocol.codec.RmaFrames;
import io.reactorrdma.internal.transport.VerbSet;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Valid inputs, for Jazzer to start from. */
public final class FuzzSeeds {
    private FuzzSeeds() {}

    /** Writes those of a target into a folder. */
    public static void main(String[] arguments) throws IOException {
        List<byte[]> seeds =
                arguments[0].equals("ServerFuzzTarget") ? List.of(conversation(255), conversation(6)) : ofCodecs();
        for (int i = 0; i < seeds.size(); i++) {
            Files.write(Path.of(arguments[1], "seed" + i), seeds.get(i));
        }
    }

    static List<byte[]> ofCodecs() {
        List<DeviceOffer> devices = List.of(
                new DeviceOffer(1, Address.parse("verbs://[2001:db8::1]:7")),
                new DeviceOffer(3, Address.parse("fabric://192.0.2.1:7?provider=p")));
        List<byte[]> bodies = List.of(
                new Hello(VerbSet.MESSAGES, 0, 1 << 20, 1, 1, 1, 0, 0).encode(), Hello.refusal("No."),
                new MoveOffer(new byte[FrontDoor.PROOF_LENGTH], Duration.ofSeconds(1), devices).encode(), grant(),
                MetadataCodec.encode(Map.of("key", "value")),
                        "RDMA://[fe80::1%eth0]:7/?provider=efa&domain=efa_0".getBytes(UTF_8));
        return IntStream.range(0, bodies.size())
                .mapToObj(kind -> join(new byte[] {(byte) kind}, bodies.get(kind)))
                .toList();
    }

    private static byte[] grant() {
        int rights = AccessFlags.READ | AccessFlags.WRITE;
        return new GrantOffer(
                        1, "r", 64, rights | AccessFlags.ATOMIC, rights, GrantOffer.Durability.NONE, 0, 64, new long[] {
                            0, 77
                        })
                .encode();
    }

    /** Every kind of record, with two messages that are not tagged. */
    static byte[] conversation(int perRead) {
        byte[] target = bytes(16).putLong(8).putLong(ServerFuzzTarget.KEY).array();
        byte[] start = bytes(Frames.START_HEADER + 4).putInt(10).array();
        byte[] request = bytes(RmaFrames.HEADER)
                .putInt(RmaFrames.FETCH_AND_ADD)
                .putInt(8)
                .putLong(1)
                .array();
        // Whatever the server sends unasked has gone by the end of these.
        byte[] pause = join(
                Collections.nCopies(24, record(Records.ACK, 0, 0, new byte[0])).toArray(byte[][]::new));
        return join(
                new byte[] {(byte) perRead},
                packet(Frames.OPEN, MetadataCodec.encode(Map.of("key", "value"))),
                pause,
                packet(Frames.GRANT, grant()),
                pause,
                record(Records.ACK, 0, 1, new byte[0]),
                record(Records.READ_DATA, 64, 0, new byte[64]),
                record(Records.READ_DATA, 8, 0, new byte[8]),
                packet(Frames.MESSAGE, new byte[70]),
                packet(Frames.MESSAGE_START, start),
                packet(Frames.MESSAGE_MORE, new byte[6]),
                record(Records.WRITE | Records.IMMEDIATE << Byte.SIZE, 56, 9, join(target, new byte[56])),
                record(Records.READ, 0, 56, target),
                record(Records.CREDIT, 0, 1, new byte[0]),
                packet(Frames.REQUEST, request),
                packet(Frames.PING, new byte[0]),
                packet(Frames.CLOSE, new byte[8]));
    }

    private static byte[] packet(int frame, byte[] body) {
        return record(
                Records.SEND,
                Frames.HEADER + body.length,
                0,
                join(
                        bytes(Frames.HEADER)
                                .putInt(Frames.header(frame, body.length))
                                .array(),
                        body));
    }

    private static byte[] record(int type, int length, int value, byte[] rest) {
        return join(
                bytes(Records.HEADER).putInt(type).putInt(length).putInt(value).array(), rest);
    }

    private static ByteBuffer bytes(int length) {
        return ByteBuffer.allocate(length).order(LITTLE_ENDIAN);
    }

    private static byte[] join(byte[]... parts) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        Stream.of(parts).forEach(all::writeBytes);
        return all.toByteArray();
    }
}
