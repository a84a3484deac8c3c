package io.reactorrdma.it.multiprocess;

import io.reactorrdma.connection.Message;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.memory.Slice;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import reactor.util.context.Context;

/** A value that is not serializable, as the way to make it again in the other process. */
interface Copy extends Serializable {
    Object make();

    /** Returns null for what is not such a value. */
    static Copy of(Object value) {
        if (value instanceof Message message) {
            return ofMessage(message);
        }
        if (value instanceof ByteBuffer buffer) {
            return ofBuffer(buffer);
        }
        if (value instanceof ByteOrder order) {
            boolean little = order == ByteOrder.LITTLE_ENDIAN;
            return () -> little ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN;
        }
        if (value instanceof Optional<?> optional) {
            Object content = optional.orElse(null);
            return () -> Optional.ofNullable(content);
        }
        if (value instanceof OptionalInt optional) {
            int[] content = optional.stream().toArray();
            return () -> content.length == 0 ? OptionalInt.empty() : OptionalInt.of(content[0]);
        }
        if (value instanceof OptionalLong optional) {
            long[] content = optional.stream().toArray();
            return () -> content.length == 0 ? OptionalLong.empty() : OptionalLong.of(content[0]);
        }
        if (value instanceof Context context) {
            Map<Object, Object> entries = new HashMap<>();
            context.forEach(entries::put);
            return () -> Context.of(entries);
        }
        if (value instanceof Address address) {
            String text = address.toString();
            return () -> Address.parse(text);
        }
        if (value instanceof Path path) {
            String text = path.toString();
            return () -> Path.of(text);
        }
        return null;
    }

    private static Copy ofMessage(Message message) {
        Slice slice = message.slice().orElse(null);
        byte[] bytes = slice == null ? message.asByteArray() : null;
        OptionalInt immediate = message.immediate();
        OptionalLong tag = message.tag();
        return () -> {
            Message plain = slice == null ? Message.wrap(bytes) : Message.of(slice);
            Message tagged = tag.isPresent() ? plain.withTag(tag.getAsLong()) : plain;
            return immediate.isPresent() ? tagged.withImmediate(immediate.getAsInt()) : tagged;
        };
    }

    private static Copy ofBuffer(ByteBuffer buffer) {
        byte[] bytes = new byte[buffer.remaining()];
        buffer.get(buffer.position(), bytes);
        boolean direct = buffer.isDirect();
        boolean readOnly = buffer.isReadOnly();
        boolean little = buffer.order() == ByteOrder.LITTLE_ENDIAN;
        return () -> {
            ByteBuffer copy = direct ? ByteBuffer.allocateDirect(bytes.length).put(0, bytes) : ByteBuffer.wrap(bytes);
            return (readOnly ? copy.asReadOnlyBuffer() : copy)
                    .order(little ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN);
        };
    }
}
