package io.reactorrdma.it.support;

import java.lang.reflect.Field;
import java.util.function.UnaryOperator;

/** Reaches into the library, which has no hooks for tests. */
final class Internals {
    private Internals() {}

    @SuppressWarnings("unchecked")
    static <T> T get(Object owner, String name) {
        try {
            return (T) field(owner, name).get(owner);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    /** Replaces the value of a private field. */
    static <T> void replace(Object owner, String name, UnaryOperator<T> change) {
        try {
            field(owner, name).set(owner, change.apply(get(owner, name)));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    private static Field field(Object owner, String name) throws NoSuchFieldException {
        Field field = owner.getClass().getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }
}
