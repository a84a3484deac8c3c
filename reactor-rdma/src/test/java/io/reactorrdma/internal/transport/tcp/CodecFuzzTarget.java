package io.reactorrdma.internal.transport.tcp;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.info.Sysfs;
import io.reactorrdma.internal.protocol.codec.GrantOffer;
import io.reactorrdma.internal.protocol.codec.Hello;
import io.reactorrdma.internal.protocol.codec.MetadataCodec;
import io.reactorrdma.internal.protocol.codec.MoveOffer;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** For Jazzer: what a client parses of a server's, and addresses. The first byte picks the parser. */
public final class CodecFuzzTarget {
    private CodecFuzzTarget() {}

    public static void fuzzerTestOneInput(byte[] input) {
        try {
            parse(input);
        } catch (RdmaException refused) {
            // That is the one way in which a parser may fail.
        }
    }

    static void parse(byte[] input) {
        if (input.length == 0) {
            return;
        }
        byte[] body = Arrays.copyOfRange(input, 1, input.length);
        ByteBuffer bytes = ByteBuffer.wrap(body).order(LITTLE_ENDIAN);
        switch (input[0]) {
            case 0 -> Hello.decode(body);
            case 1 -> Hello.reasonOf(body);
            case 2 ->
                MoveOffer.decode(bytes, 0, body.length)
                        .devices()
                        .forEach(device -> device.reachWith(
                                new Sysfs.Hardware(true, false, true),
                                Address.parse("rdma://server:1?provider=p&domain=d")));
            case 3 -> GrantOffer.decode(bytes, 0, body.length);
            case 4 -> MetadataCodec.decode(bytes, 0, body.length);
            default -> {
                Address address = Address.parse(new String(body, UTF_8));
                if (!Address.parse(address.toString()).equals(address)) {
                    throw new AssertionError(address + " does not parse to itself");
                }
            }
        }
    }
}
