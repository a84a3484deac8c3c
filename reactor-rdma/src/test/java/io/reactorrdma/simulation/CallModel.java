package io.reactorrdma.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Message;
import io.reactorrdma.error.RequestFailedException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import reactor.core.publisher.Mono;

/** The requests that go one way, their responder, and what must be true of both. */
final class CallModel {
    private static final int[] LENGTHS = {4, 4, 60, 60, 60, 60, 700, 700, 5000, 20_000, 70_000, 270_000};

    private final Host caller;
    private final Host responder;
    private final SplittableRandom random;
    private final Consumer<Outcome<?>> track;
    private final List<String> faults;
    private final List<Outcome<String>> requests = new ArrayList<>();
    private final List<Integer> performed = new ArrayList<>();
    /** The handlers that are running, each as what ends it. */
    private final List<Runnable> running = new ArrayList<>();

    private Outcome<Void> responding;
    private boolean answersAtOnce;

    CallModel(Simulation simulation, Host caller, Host responder, Consumer<Outcome<?>> track) {
        this.caller = caller;
        this.responder = responder;
        this.track = track;
        random = simulation.random;
        faults = simulation.faults;
    }

    /** Its first word is the number of its call, and all its other bytes follow from that. */
    private Message message(int id) {
        byte[] bytes = new byte[LENGTHS[random.nextInt(LENGTHS.length)]];
        Arrays.fill(bytes, (byte) (id + bytes.length));
        return Message.wrap(ByteBuffer.wrap(bytes).putInt(id).array());
    }

    private int idOf(Message message) {
        byte[] bytes = message.asByteArray();
        int id = ByteBuffer.wrap(bytes).getInt();
        if (bytes.length > 4
                && (bytes[4] != (byte) (id + bytes.length)
                        || !Arrays.equals(bytes, 4, bytes.length - 1, bytes, 5, bytes.length))) {
            faults.add("a body of call " + id + " has the wrong bytes");
        }
        return id;
    }

    void act() {
        int choice = random.nextInt(10);
        if (choice < 3 && (responding == null || responding.cancelled)) {
            int concurrency = 1 + random.nextInt(3);
            List<Runnable> its = new ArrayList<>();
            responding =
                    Outcome.of(responder.connection.respond(request -> handle(request, its, concurrency), concurrency));
        } else if (choice == 3 && responding != null) {
            responding.cancel();
        } else if (choice < 6 && !running.isEmpty()) {
            running.get(random.nextInt(running.size())).run();
        } else {
            Outcome<String> request = Outcome.of(caller.connection
                    .request(message(requests.size()))
                    .map(reply -> "reply " + idOf(reply))
                    .onErrorReturn(RequestFailedException.class, "failed"));
            requests.add(request);
            track.accept(request);
        }
    }

    private Mono<Message> handle(Message request, List<Runnable> its, int concurrency) {
        int id = idOf(request);
        performed.add(id);
        return Mono.create(sink -> {
            Runnable end = () -> {
                if (random.nextInt(6) == 0) {
                    sink.error(new RequestFailedException("no"));
                } else {
                    sink.success(message(id));
                }
            };
            its.add(end);
            running.add(end);
            if (its.size() > concurrency) {
                faults.add(its.size() + " handlers run at once");
            }
            sink.onDispose(() -> {
                its.remove(end);
                running.remove(end);
            });
            if (answersAtOnce || random.nextBoolean()) {
                end.run();
            }
        });
    }

    /** Lets every handler end, from now on. */
    void finish() {
        answersAtOnce = true;
        List.copyOf(running).forEach(Runnable::run);
    }

    int activity() {
        return performed.size();
    }

    /** Once both ends have ended. */
    void verify() {
        assertThat(performed).as("the requests that were performed").doesNotHaveDuplicates();
        assertThat(running).as("the handlers that were left running").isEmpty();
        if (responding != null) {
            assertThat(responding.endings).as("the endings of respond()").isEqualTo(responding.cancelled ? 0 : 1);
        }
        for (int id = 0; id < requests.size(); id++) {
            Outcome<String> request = requests.get(id);
            assertThat(request.values).isSubsetOf("reply " + id, "failed");
            if (request.wasNotPerformed() ? performed.contains(id) : request.succeeded() && !performed.contains(id)) {
                faults.add("request " + id + " ended as " + request + ", and " + performed + " were performed");
            }
        }
    }
}
