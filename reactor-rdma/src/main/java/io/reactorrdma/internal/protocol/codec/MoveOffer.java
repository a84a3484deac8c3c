package io.reactorrdma.internal.protocol.codec;

import static io.reactorrdma.internal.transport.Violations.require;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.endpoint.Address;
import io.reactorrdma.error.InvalidArgumentException;
import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.internal.bootstrap.DeviceOffer;
import io.reactorrdma.internal.bootstrap.FrontDoor;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * The body of a MOVE frame: the proof (32), the milliseconds that the server waits (4), and for each device a ticket
 * (8), the length of its address (1) and that address as text.
 */
@SuppressWarnings("ArrayRecordComponent") // never compared
public record MoveOffer(byte[] proof, Duration timeLeft, List<DeviceOffer> devices) {
    private static final int FIXED = FrontDoor.PROOF_LENGTH + Integer.BYTES;
    private static final int MAX_ADDRESS = 255;

    public byte[] encode() {
        ByteBuffer body = ByteBuffer.allocate(FIXED + devices.size() * (Long.BYTES + 1 + MAX_ADDRESS))
                .order(LITTLE_ENDIAN)
                .put(proof)
                .putInt((int) Math.min(Integer.MAX_VALUE, Math.max(0, timeLeft.toMillis())));
        for (DeviceOffer device : devices) {
            byte[] address = device.address().toString().getBytes(UTF_8);
            body.putLong(device.ticket()).put((byte) address.length).put(address);
        }
        return Arrays.copyOf(body.array(), body.position());
    }

    public static MoveOffer decode(ByteBuffer bytes, int index, int length) {
        require(length >= FIXED, "its offer is cut short");
        ByteBuffer body = bytes.slice(index, length).order(LITTLE_ENDIAN);
        byte[] proof = new byte[FrontDoor.PROOF_LENGTH];
        int millis = body.get(proof).getInt();
        List<DeviceOffer> devices = new ArrayList<>();
        while (body.hasRemaining()) {
            require(
                    body.remaining() > Long.BYTES && devices.size() < DeviceOffer.MAX_COUNT,
                    "its offer is cut short, or too long");
            long ticket = body.getLong();
            int size = Byte.toUnsignedInt(body.get());
            require(size <= body.remaining(), "its offer is cut short");
            devices.add(new DeviceOffer(ticket, addressOf(TextCodec.read(body, body.position(), size))));
            body.position(body.position() + size);
        }
        return new MoveOffer(proof, Duration.ofMillis(Math.max(0, millis)), List.copyOf(devices));
    }

    private static Address addressOf(String text) {
        try {
            Address address = Address.parse(text);
            require(DeviceOffer.isSound(address), "it offers what is no device");
            return address;
        } catch (InvalidArgumentException e) {
            throw new ProtocolViolationException("it offers what is no address");
        }
    }
}
