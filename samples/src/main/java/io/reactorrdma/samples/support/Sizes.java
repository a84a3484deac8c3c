package io.reactorrdma.samples.support;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Sizes as people type them. */
public final class Sizes {
    public static final int MAX_SIZE = 1 << 30;

    private static final Pattern SIZE = Pattern.compile("(?i)(\\d{1,10}) ?(?:([kmg])(?:i?b)?|b)?");

    private Sizes() {}

    public static int parse(String text) {
        Matcher parts = SIZE.matcher(text.strip());
        if (parts.matches()) {
            int shift = parts.group(2) == null
                    ? 0
                    : 10 * (1 + "kmg".indexOf(parts.group(2).toLowerCase(Locale.ROOT)));
            long number = Long.parseLong(parts.group(1));
            if (number <= MAX_SIZE >> shift) {
                return (int) number << shift;
            }
        }
        throw new Failure("\"" + text + "\" is not a size from 0 to 1GiB. Write one such as 64, 4k or 1MiB.");
    }
}
