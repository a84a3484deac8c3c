package io.reactorrdma.samples.check;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.samples.support.Failure;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** The names of the cases to skip: one on each line, with comments after {@code #}. */
final class ExcludeFile {
    private static final int MAX_BYTES = 1 << 20;
    private static final int MAX_QUOTED = 60;

    private ExcludeFile() {}

    static Set<String> read(Path path, List<String> known) {
        Set<String> names = new HashSet<>();
        List<String> lines = text(path).lines().toList();
        for (int i = 0; i < lines.size(); i++) {
            String name = lines.get(i).replaceAll("(?s)#.*|[\\h\\x{FEFF}]", " ").strip();
            String lowerCase = name.toLowerCase(Locale.ROOT);
            if (known.contains(lowerCase)) {
                names.add(lowerCase);
            } else if (!name.isEmpty()) {
                throw new Failure(path + ", line " + (i + 1) + ": there is no case \""
                        + name.substring(0, Math.min(name.length(), MAX_QUOTED))
                        + "\". Write one name on each line; check --list prints them.");
            }
        }
        Failure.require(names.size() < known.size(), path + " excludes every case. Leave at least one to run.");
        return names;
    }

    private static String text(Path path) {
        try (InputStream in = new FileInputStream(path.toFile())) {
            byte[] bytes = in.readNBytes(MAX_BYTES);
            Failure.require(in.read() < 0, path + " is over 1 MiB. Give --exclude a list of the cases to skip.");
            // The byte order marks of UTF-16 begin with 0xfe or 0xff, which UTF-8 never has.
            boolean wide = bytes.length > 0 && (bytes[0] & 0xfe) == 0xfe;
            return new String(bytes, wide ? UTF_16 : UTF_8);
        } catch (IOException e) {
            throw new Failure("Cannot read " + e.getMessage() + ". Give --exclude a list of the cases to skip.");
        }
    }
}
