package io.reactorrdma.samples.check;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A line between the check and an end. A mark sets it apart from all else that the end's machine prints. */
record Note(Kind kind, List<String> words) {
    private static final String MARK = "@reactor-rdma-check ";

    enum Kind {
        /** To an end: its role, the case, the address, the seed and the timeout. */
        RUN,
        /** To an end: give the case up, and print where it waited. */
        STOP,
        /** From one end, through the check, to the other. */
        TELL,
        /** From an end: its process id, and the address at which ssh reached it. */
        READY,
        CONNECTED,
        /** From an end: a line for the end of the report. */
        FACT,
        PASSED,
        SKIPPED,
        FAILED,
        STOPPED,
        /** Not sent: an end's process has exited, with this status. */
        EXITED
    }

    static Note of(Kind kind, String... words) {
        return new Note(kind, List.of(words));
    }

    /** Returns nothing for other output, and for a note that a crash has garbled. */
    static Optional<Note> parse(String line) {
        int at = line.indexOf(MARK);
        if (at < 0) {
            return Optional.empty();
        }
        try {
            List<String> words = Stream.of(line.substring(at + MARK.length()).split(" ", -1))
                    .map(word -> URLDecoder.decode(word, UTF_8))
                    .toList();
            return Optional.of(new Note(Kind.valueOf(words.get(0)), words.subList(1, words.size())));
        } catch (IllegalArgumentException e) {
            return Optional.empty();
        }
    }

    String word(int index) {
        return index < words.size() ? words.get(index) : "";
    }

    String asLine() {
        return Stream.concat(Stream.of(kind.name()), words.stream())
                .map(word -> URLEncoder.encode(word, UTF_8))
                .collect(joining(" ", MARK, "\n"));
    }
}
