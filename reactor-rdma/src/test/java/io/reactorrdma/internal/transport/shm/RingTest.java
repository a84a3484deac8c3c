package io.reactorrdma.internal.transport.shm;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.error.ProtocolViolationException;
import io.reactorrdma.error.RdmaException;
import io.reactorrdma.internal.transport.MessageChannel;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A writer and a reader on one buffer, taking turns at random. */
class RingTest implements MessageChannel.Listener {
    private final ByteBuffer bytes =
            ByteBuffer.allocateDirect(2 * RingLayout.SIZE + 64).alignedSlice(64).order(LITTLE_ENDIAN);
    private int inFlight;
    private final HeldRecords held = new HeldRecords(() -> inFlight);
    private final RingWriter writer = new RingWriter(bytes, 0, RingLayout.SIZE, held);
    private final RingReader reader = new RingReader(bytes, RingLayout.SIZE, 0);
    private final Queue<ByteBuffer> unread = new ArrayDeque<>();
    private final SplittableRandom random = new SplittableRandom(Long.getLong("it.seed", 1));
    private int delivered;

    /** Every word of it would pass for the header of some record. */
    private boolean write(int words) {
        int length = words * Long.BYTES;
        if (held.isFull() || (writer.room() < length && !writer.makeRoom(length)) || held.isFull()) {
            return false;
        }
        ByteBuffer body = ByteBuffer.allocate(length).order(LITTLE_ENDIAN);
        while (body.hasRemaining()) {
            body.putLong(RingLayout.header(random.nextInt(), RingLayout.PACKET, 8, 0));
        }
        bytes.put(writer.position(), body, 0, length);
        writer.append(RingLayout.PACKET, length, words);
        unread.add(body.flip());
        return true;
    }

    private boolean read() {
        long header = reader.peek();
        if (header != 0) {
            reader.deliver(header, this);
            reader.release();
        }
        return header != 0;
    }

    private void complete() {
        held.onCompletion(bytes);
        inFlight--;
    }

    @Test
    void everyPacketArrivesOnceAndInOrderWhileTheCapacityChanges() {
        for (int step = 0; step < 400_000; step++) {
            int choice = random.nextInt(1000);
            if (choice < 450) {
                write(random.nextInt(random.nextBoolean() ? 16 : RingSizer.longestIn(writer.capacity()) / 8));
            } else if (choice < 950) {
                read();
            } else if (choice < 970) {
                inFlight++;
            } else if (choice < 998 && inFlight > 0) {
                complete();
            } else {
                writer.setCapacity(RingWriter.FIRST_CAPACITY << random.nextInt(3));
            }
        }
        while (inFlight > 0) {
            complete();
        }
        while (!unread.isEmpty()) {
            assertThat(read()).isTrue();
        }
        assertThat(delivered).isGreaterThan(20_000);
    }

    @Test
    void anEmptyRingTakesItsLongestPacketWhereverItStands() {
        for (int round = 0; round < 2000; round++) {
            int words = round % 2 == 0 ? random.nextInt(100) : RingSizer.longestIn(writer.capacity()) / 8;
            assertThat(write(words)).isTrue();
            while (!unread.isEmpty()) {
                assertThat(read()).isTrue();
            }
        }
    }

    @Test
    void aPacketWaitsForTheWorkBeforeItAndForNoOther() {
        inFlight = 2;
        write(1);
        inFlight++;
        write(2);
        complete();
        assertThat(read()).isFalse();
        complete();
        assertThat(List.of(read(), read())).containsExactly(true, false);
        complete();
        assertThat(read()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(longs = {-64, 1, RingLayout.SIZE, 1L << 32})
    void aPositionOutsideTheRingIsAViolation(long consumed) {
        bytes.putLong(RingLayout.SIZE + RingLayout.CONSUMED, consumed);
        assertThatThrownBy(() -> writer.makeRoom(8)).isInstanceOf(ProtocolViolationException.class);
    }

    @Override
    public void onPacket(ByteBuffer packet, int from, int to, int renewal) {
        assertThat(packet.slice(from, to - from).equals(unread.poll()) && renewal * Long.BYTES == to - from)
                .as("packet %d is what was written", delivered++)
                .isTrue();
    }

    @Override
    public void onHeard() {}

    @Override
    public void onImmediate(int value) {}

    @Override
    public int renewal() {
        return 0;
    }

    @Override
    public void progress() {}

    @Override
    public void onClosed(RdmaException cause) {}
}
