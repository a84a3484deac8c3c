package io.reactorrdma.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.MessageOutput;
import io.reactorrdma.error.LimitException;
import io.reactorrdma.memory.Region;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.OptionalInt;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The messages that go one way, and what must be true of those that arrive. */
final class MessageModel {
    private static final int[] LENGTHS = {4, 8, 60, 60, 60, 255, 256, 700, 3000, 5000, 20_000, 150_000};

    /** Its words count up, so a message that starts at word {@code id} tells its id, and no two have the same bytes. */
    private static final byte[] SOURCE = countingWords(40_000);

    /** The fate is null for a message that {@code trySend} has accepted. */
    private record Sent(int length, Supplier<Outcome<?>> fate) {}

    private final Host sender;
    private final Host receiver;
    private final SplittableRandom random;
    private final Consumer<Outcome<?>> track;
    private final List<String> faults;
    private final List<Sent> sent = new ArrayList<>();
    private final List<Integer> arrived = new ArrayList<>();
    private final BitSet encoded = new BitSet();
    private Outcome<Integer> receiving;
    private Region source;

    MessageModel(Simulation simulation, Host sender, Host receiver, Consumer<Outcome<?>> track) {
        this.sender = sender;
        this.receiver = receiver;
        this.track = track;
        random = simulation.random;
        faults = simulation.faults;
    }

    private static byte[] countingWords(int count) {
        ByteBuffer words = ByteBuffer.allocate(count * Integer.BYTES);
        IntStream.range(0, count).forEach(words::putInt);
        return words.array();
    }

    private Message next(Supplier<Outcome<?>> fate) {
        int from = sent.size() * Integer.BYTES;
        int length = LENGTHS[random.nextInt(LENGTHS.length)];
        sent.add(new Sent(length, fate));
        if (random.nextInt(3) > 0) {
            Message message = Message.wrap(Arrays.copyOfRange(SOURCE, from, from + length));
            return hasImmediate(sent.size() - 1) ? message.withImmediate(length) : message;
        }
        if (source == null) {
            source = sender.allocate(SOURCE.length);
            source.put(0, SOURCE);
        }
        return hasImmediate(sent.size() - 1)
                ? Message.of(source.slice(from, length)).withImmediate(length)
                : Message.of(source.slice(from, length));
    }

    private boolean hasImmediate(int id) {
        return id % 4 == 3 && !encoded.get(id);
    }

    void send() {
        AtomicReference<Outcome<?>> fate = new AtomicReference<>();
        fate.set(Outcome.of(sender.connection.send(next(fate::get))));
        track.accept(fate.get());
    }

    void sendStream() {
        AtomicReference<Outcome<?>> fate = new AtomicReference<>();
        Flux<Message> messages = Flux.range(0, random.nextInt(8)).map(index -> next(fate::get));
        fate.set(Outcome.of(
                random.nextBoolean()
                        ? sender.connection.send(messages)
                        : sender.connection.send(messages, this::encode)));
        track.accept(fate.get());
    }

    /** In two steps, so that it can outgrow its room with something written. */
    private void encode(Message message, MessageOutput out) {
        byte[] bytes = message.asByteArray();
        encoded.set(ByteBuffer.wrap(bytes).getInt());
        int first = random.nextInt(bytes.length);
        out.put(bytes, 0, first).put(bytes, first, bytes.length - first);
    }

    void trySend() {
        Message message = next(null);
        int id = sent.size() - 1;
        if (!sender.connection.trySend(message)) {
            Outcome<?> refused = Outcome.of(Mono.error(new LimitException("refused")));
            sent.set(id, new Sent(message.length(), () -> refused));
        }
    }

    /** Subscribes if nobody is, and requests some more. */
    void receive(long count) {
        if (receiving == null || receiving.cancelled) {
            Flux<Integer> ids = random.nextBoolean()
                    ? receiver.connection.receive().map(this::onArrived)
                    : receiver.connection.receive(slice -> onArrived(slice.viewAsByteBuffer(ByteOrder.BIG_ENDIAN)));
            receiving = Outcome.of(ids, 0);
        }
        receiving.request(count);
    }

    void stopReceiving() {
        if (receiving != null) {
            receiving.cancel();
        }
    }

    private int onArrived(Message message) {
        int id = onArrived(message.asByteBuffer());
        if (!message.immediate().equals(hasImmediate(id) ? OptionalInt.of(message.length()) : OptionalInt.empty())) {
            faults.add("message " + id + " has the wrong immediate");
        }
        return id;
    }

    private int onArrived(ByteBuffer bytes) {
        int id = bytes.getInt(0);
        if (id >= sent.size() || !bytes.equals(ByteBuffer.wrap(SOURCE, id * Integer.BYTES, sent.get(id).length))) {
            faults.add("message " + id + " has the wrong bytes");
        }
        arrived.add(id);
        return id;
    }

    int arrivals() {
        return arrived.size();
    }

    boolean looksWhole() {
        return receiving.succeeded();
    }

    /** Once both ends have ended, and all has been received. */
    void verify() {
        assertThat(receiving.endings).as("the endings of receive()").isOne();
        assertThat(arrived).as("what arrived").isSorted().doesNotHaveDuplicates();
        int last = arrived.isEmpty() ? -1 : arrived.get(arrived.size() - 1);
        for (int id = 0; id < sent.size(); id++) {
            Outcome<?> fate =
                    sent.get(id).fate == null ? null : sent.get(id).fate.get();
            boolean promised = fate == null ? sent.get(id).fate == null : fate.succeeded();
            if (promised && (id < last || looksWhole()) && !arrived.contains(id)) {
                faults.add("message " + id + " was sent, and is missing from " + arrived + ": " + fate);
            }
            if (fate != null
                    && id > 0
                    && arrived.contains(id)
                    && !arrived.contains(id - 1)
                    && sent.get(id - 1).fate != null
                    && sent.get(id - 1).fate.get() == fate) {
                faults.add("a stream has a gap before message " + id + ": " + fate);
            }
            if (fate != null && fate.wasNotPerformed() && arrived.contains(id)) {
                faults.add("message " + id + " arrived, though its sender was told: " + fate);
            }
        }
        if (source != null) {
            source.close();
        }
    }

    @Override
    public String toString() {
        return arrived + " " + receiving;
    }
}
