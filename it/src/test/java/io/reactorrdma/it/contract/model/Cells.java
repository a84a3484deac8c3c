package io.reactorrdma.it.contract.model;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The model of the memory of one grant: cells that are each filled with one number. Operations take effect whole, in
 * order and at most once, so a cell has a set of numbers that it may hold, and what is read narrows that down.
 */
final class Cells {
    static final int[] LENGTHS = {8, 8, 8, 104, 3000, 20_000, 70_000};
    static final int WORDS = 3;
    static final int BYTES = offset(LENGTHS.length);

    /** Null for a cell that a write may have left in parts. */
    private final List<Set<Long>> possible = new ArrayList<>();

    private Cells() {
        Arrays.stream(LENGTHS).forEach(length -> possible.add(Set.of(0L)));
    }

    static int offset(int cell) {
        return Arrays.stream(LENGTHS, 0, cell).sum();
    }

    static ByteBuffer filled(int cell, long value) {
        ByteBuffer bytes = ByteBuffer.allocate(LENGTHS[cell]).order(LITTLE_ENDIAN);
        for (int at = 0; at < bytes.capacity(); at += Long.BYTES) {
            bytes.putLong(at, value);
        }
        return bytes;
    }

    /** Checks the operations on one grant, and the memory that they left. */
    static void check(List<Event> events, byte[] memory) {
        Cells cells = new Cells();
        int lastDone = IntStream.range(0, events.size())
                .filter(i ->
                        events.get(i).kind() != Event.Kind.SEND && events.get(i).fate() == Event.Fate.DONE)
                .max()
                .orElse(-1);
        for (int i = 0; i < events.size(); i++) {
            // Only the end of a grant cuts a write short, and after that nothing succeeds.
            cells.apply(events.get(i), i > lastDone);
        }
        for (int cell = 0; cell < LENGTHS.length; cell++) {
            cells.observe(
                    cell, ByteBuffer.wrap(memory).slice(offset(cell), LENGTHS[cell]), "the memory after " + events);
        }
    }

    private void apply(Event event, boolean mayBeCut) {
        int cell = event.cell();
        Event.Fate fate = event.fate();
        if (fate == Event.Fate.NOT_DONE) {
            return;
        }
        switch (event.kind()) {
            case READ -> {
                if (fate == Event.Fate.DONE) {
                    observe(cell, (ByteBuffer) event.watched().value(), event.toString());
                }
            }
            case ADD -> {
                if (fate == Event.Fate.DONE) {
                    observe(cell, filled(cell, (Long) event.watched().value()), event.toString());
                }
                change(cell, fate, possible.get(cell).stream().map(old -> old + event.value()));
            }
            case WRITE, NOTIFY -> {
                if (fate == Event.Fate.MAYBE && mayBeCut && cell >= WORDS) {
                    possible.set(cell, null);
                } else {
                    change(cell, fate, Stream.of(event.value()));
                }
            }
            default -> {}
        }
    }

    private void change(int cell, Event.Fate fate, Stream<Long> values) {
        Set<Long> before = fate == Event.Fate.DONE ? Set.of() : possible.get(cell);
        possible.set(
                cell,
                before == null ? null : Stream.concat(before.stream(), values).collect(Collectors.toSet()));
    }

    private void observe(int cell, ByteBuffer bytes, String what) {
        if (possible.get(cell) != null) {
            long seen = bytes.order(LITTLE_ENDIAN).getLong(0);
            assertThat(seen).as("cell %d in %s", cell, what).isIn(possible.get(cell));
            assertThat(bytes.mismatch(filled(cell, seen)))
                    .as("a tear of cell %d in %s", cell, what)
                    .isEqualTo(-1);
            possible.set(cell, Set.of(seen));
        }
    }
}
