package io.reactorrdma.it.transport;

import static io.reactorrdma.it.support.Checks.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.reactorrdma.Listener;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.it.support.Checks;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Setup;
import java.lang.ref.WeakReference;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.reactivestreams.Publisher;
import org.reactivestreams.tck.PublisherVerification;
import org.reactivestreams.tck.TestEnvironment;
import org.testng.SkipException;
import reactor.core.publisher.Flux;
import reactor.test.subscriber.TestSubscriber;

/** The Reactive Streams TCK on {@code receive()}. A test that the TCK skips counts as failed. */
class ReceiveTckTest {
    /**
     * The first have no body. The second want several subscribers, and {@code receive()} has one at a time. The third
     * gives the collector 100 ms, so it is a test of our own below.
     */
    private static final List<String> LEFT_OUT = List.of("untested_", "optional_spec111_", "required_spec313_");

    private static final long QUIET_MILLIS = 100;
    private static final long POLL_MILLIS = 10;

    @TestFactory
    List<DynamicTest> rules() {
        List<String> passed = new ArrayList<>();
        List<DynamicTest> tests = new ArrayList<>();
        Stream.of(PublisherVerification.class.getMethods())
                .filter(method -> method.isAnnotationPresent(org.testng.annotations.Test.class))
                .filter(method -> LEFT_OUT.stream().noneMatch(method.getName()::startsWith))
                .sorted(Comparator.comparing(Method::getName))
                .forEach(method -> tests.add(dynamicTest(method.getName(), () -> {
                    verify(method);
                    passed.add(method.getName());
                })));
        tests.add(dynamicTest(
                "all have run",
                () -> assertThat(passed)
                        .hasSize(25)
                        .filteredOn(name -> name.startsWith("required_"))
                        .hasSize(21)));
        return tests;
    }

    @Test
    void aCancelledSubscriberIsLetGo() {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.TWO_POLLERS)) {
            ConnectionFixture.Pair pair = fixture.pair();
            await(pair.server().send(Flux.just("a", "b").map(Message::of)));
            WeakReference<?> subscriber = takeOneAndCancel(pair.client().receive());

            Checks.eventually("it has been collected", () -> {
                System.gc();
                return subscriber.get() == null;
            });
            assertThat(pair.client().isDisposed()).isFalse();
        }
    }

    private static WeakReference<?> takeOneAndCancel(Flux<Message> messages) {
        TestSubscriber<Message> subscriber =
                TestSubscriber.builder().initialRequest(1).build();
        messages.subscribe(subscriber);
        Checks.eventually("it has one", () -> !subscriber.getReceivedOnNext().isEmpty());
        subscriber.cancel();
        return new WeakReference<>(subscriber);
    }

    private static void verify(Method rule) throws Exception {
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.TWO_POLLERS)) {
            Verification verification = new Verification(fixture);
            verification.setUp();
            rule.invoke(verification);
        } catch (InvocationTargetException e) {
            String how = e.getCause() instanceof SkipException ? " was skipped" : " failed";
            throw new AssertionError(rule.getName() + how, e.getCause());
        }
    }

    private static final class Verification extends PublisherVerification<Message> {
        private final ConnectionFixture fixture;
        private Connection receiver;
        private volatile long toSend;
        private final Listener listener;

        Verification(ConnectionFixture fixture) {
            super(new TestEnvironment(Checks.TIMEOUT.toMillis(), QUIET_MILLIS, POLL_MILLIS));
            this.fixture = fixture;
            listener = fixture.listen(fixture.server()
                    .handle(sender -> sender.send(Flux.<Message>generate(sink -> sink.next(Message.of("m")))
                                    .take(toSend))
                            .then(sender.shutdownOutput())
                            .then(sender.onDispose())
                            .onErrorComplete()));
        }

        /** The TCK is done with one publisher before it asks for the next. */
        @Override
        public Publisher<Message> createPublisher(long elements) {
            if (receiver != null) {
                receiver.dispose();
            }
            toSend = elements;
            receiver =
                    fixture.keep(await(fixture.client().receiveWindow(16 << 10).connect(listener.address())));
            return receiver.receive();
        }

        @Override
        public Publisher<Message> createFailedPublisher() {
            ConnectionFixture.Pair pair = fixture.pair();
            pair.server().dispose();
            return pair.client().receive();
        }
    }
}
