package io.reactorrdma.samples.support;

import static java.util.stream.Collectors.joining;

import java.util.List;

/** Commands for a shell. */
public final class Shell {
    private Shell() {}

    /** Returns the text that a shell reads as exactly these words. */
    public static String quote(List<String> words) {
        return words.stream()
                .map(word -> "'" + word.replace("'", "'\\''") + "'")
                .collect(joining(" "));
    }
}
