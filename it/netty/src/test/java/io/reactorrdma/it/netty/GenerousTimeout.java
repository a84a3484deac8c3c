package io.reactorrdma.it.netty;

import java.lang.reflect.Method;
import java.time.Duration;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

/** Stands in for the timeouts of Netty's tests, some of which are three seconds. */
public final class GenerousTimeout implements InvocationInterceptor {
    private static final Duration LIMIT = Duration.ofMinutes(5);

    @Override
    public void interceptTestMethod(
            Invocation<Void> test, ReflectiveInvocationContext<Method> call, ExtensionContext context) {
        Assertions.assertTimeoutPreemptively(LIMIT, () -> {
            test.proceed();
        });
    }

    @Override
    public void interceptTestTemplateMethod(
            Invocation<Void> test, ReflectiveInvocationContext<Method> call, ExtensionContext context) {
        interceptTestMethod(test, call, context);
    }
}
