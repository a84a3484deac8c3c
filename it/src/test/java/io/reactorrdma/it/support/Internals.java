package io.reactorrdma.it.support;

import java.lang.reflect.Field;
import java.util.function.UnaryOperator;

/** Reaches into the library, which has no hooks for tests. */
final class Internals {
    private Internals() {}

    /** Replaces the value of a private field. */
    @SuppressWarnings("unchecked")
    static <T> void replace(Object owner, String name, UnaryOperator<T> change) {
        try {
            Field field = owner.getClass().getDeclaredField(name);
            field.setAccessible(true);
            field.set(owner, change.apply((T) field.get(owner)));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }
}
