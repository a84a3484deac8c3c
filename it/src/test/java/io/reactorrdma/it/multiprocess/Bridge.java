package io.reactorrdma.it.multiprocess;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Objects;
import org.junit.jupiter.api.function.ThrowingSupplier;

/** One end of calls on objects in another JVM. Values cross as copies, and all else as a {@link RemoteProxy}. */
final class Bridge {
    private final Line line;
    private final long sign;
    private final Map<Object, Reference> references = new IdentityHashMap<>();
    private final Map<Long, Object> objects = new HashMap<>();
    private long lastId;

    /** What runs in the other process, with copies of what it captures or, for a stand-in, the real object. */
    interface Task<T> extends ThrowingSupplier<T>, Serializable {}

    /** The sign of the id tells which process has the object. */
    private record Reference(long id, Class<?>[] types) implements Serializable {}

    private record Copied(Copy copy) implements Serializable {}

    private record Reply(Object value, Throwable error) implements Serializable {}

    Bridge(InputStream in, OutputStream out, long sign) {
        this.sign = sign;
        line = new Line(in, out, sign, this::answer);
    }

    void serve() {
        line.serve();
    }

    /** Lets go of all objects that have crossed. Their stand-ins fail from then on. */
    synchronized void forget() {
        references.clear();
        objects.clear();
    }

    Object run(Task<?> task) throws Throwable {
        Reply reply = (Reply) decode(line.call(encode(task)));
        if (reply.error != null) {
            throw reply.error;
        }
        return reply.value;
    }

    private byte[] answer(byte[] request) {
        try {
            return encode(new Reply(((Task<?>) decode(request)).get(), null));
        } catch (Throwable error) {
            try {
                return encode(new Reply(null, error instanceof InvocationTargetException ? error.getCause() : error));
            } catch (IOException e) {
                throw new IllegalStateException(error);
            }
        }
    }

    private Object invoke(Reference target, Method method, Object[] arguments) throws Throwable {
        Class<?> type = method.getDeclaringClass();
        String name = method.getName();
        Class<?>[] parameters = method.getParameterTypes();
        Object self = target; // it arrives as the object that it refers to
        if (name.equals("get") && parameters.length > 1) {
            if (!(arguments[1] instanceof byte[] filled)) {
                throw new AssertionError("Only an array can be filled by the other process");
            }
            byte[] copy = (byte[]) run(() -> {
                type.getMethod(name, parameters).invoke(self, arguments);
                return arguments[1];
            });
            System.arraycopy(copy, 0, filled, 0, copy.length);
            return null;
        }
        return run(() -> type.getMethod(name, parameters).invoke(self, arguments));
    }

    private synchronized Object replace(Object object) {
        Reference known = references.get(object);
        if (known != null) {
            return known;
        }
        Copy copy = Copy.of(object);
        if (copy != null) {
            return new Copied(copy);
        }
        Class<?>[] types = RemoteProxy.typesOf(object);
        // Some of Reactor's subscribers are serializable only because they extend an atomic.
        if (object instanceof Serializable && types.length == 0) {
            return object;
        }
        Reference reference = new Reference(sign * ++lastId, types);
        remember(reference, object);
        return reference;
    }

    private Object resolve(Object object) {
        if (object instanceof Copied copied) {
            return copied.copy.make();
        }
        return object instanceof Reference reference ? objectOf(reference) : object;
    }

    private synchronized Object objectOf(Reference reference) {
        if (!objects.containsKey(reference.id) && reference.id * sign < 0) {
            remember(
                    reference,
                    RemoteProxy.of(reference.types, (self, method, with) -> invoke(reference, method, with)));
        }
        return Objects.requireNonNull(objects.get(reference.id), "an object of an earlier test");
    }

    private void remember(Reference reference, Object object) {
        references.put(object, reference);
        objects.put(reference.id, object);
    }

    private byte[] encode(Object message) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes) {
            {
                enableReplaceObject(true);
            }

            @Override
            protected Object replaceObject(Object object) {
                return replace(object);
            }
        }) {
            out.writeObject(message);
        }
        return bytes.toByteArray();
    }

    private Object decode(byte[] bytes) throws IOException, ClassNotFoundException {
        try (ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(bytes)) {
            {
                enableResolveObject(true);
            }

            @Override
            protected Object resolveObject(Object object) {
                return resolve(object);
            }
        }) {
            return in.readObject();
        }
    }
}
