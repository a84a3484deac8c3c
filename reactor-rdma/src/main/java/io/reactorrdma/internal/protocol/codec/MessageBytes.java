package io.reactorrdma.internal.protocol.codec;

import io.reactorrdma.connection.Message;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/** The way to a message's own array, which no public method gives out. */
public final class MessageBytes {
    private static final VarHandle BYTES = find();

    private MessageBytes() {}

    private static VarHandle find() {
        try {
            return MethodHandles.privateLookupIn(Message.class, MethodHandles.lookup())
                    .findVarHandle(Message.class, "bytes", byte[].class);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Message has no field bytes", e);
        }
    }

    /** Do not change it. It is empty for a message of a slice. */
    public static byte[] of(Message message) {
        return (byte[]) BYTES.get(message);
    }
}
