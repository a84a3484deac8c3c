package io.reactorrdma.internal.loop;

import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import reactor.core.scheduler.Schedulers;

/** Knows which threads are pollers, and tells Reactor that they must not block. */
public final class PollerThreads {
    private static final Set<Thread> ALL = ConcurrentHashMap.newKeySet();

    static {
        Schedulers.registerNonBlockingThreadPredicate(predicateOfTheJdk());
    }

    private PollerThreads() {}

    /** Reactor keeps a predicate for ever, so a lambda would keep this library's class loader too. */
    @SuppressWarnings("unchecked")
    private static Predicate<Thread> predicateOfTheJdk() {
        Thread current = Thread.currentThread();
        ClassLoader loader = current.getContextClassLoader();
        current.setContextClassLoader(null); // The proxy would be defined there.
        try {
            MethodType type = MethodType.methodType(boolean.class, Object.class);
            return MethodHandleProxies.asInterfaceInstance(
                    Predicate.class,
                    MethodHandles.publicLookup()
                            .findVirtual(Set.class, "contains", type)
                            .bindTo(ALL));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Set has no method contains", e);
        } finally {
            current.setContextClassLoader(loader);
        }
    }

    public static boolean contains(Thread thread) {
        return ALL.contains(thread);
    }

    static void add(Thread thread) {
        ALL.add(thread);
    }

    static void remove(Thread thread) {
        ALL.remove(thread);
    }
}
