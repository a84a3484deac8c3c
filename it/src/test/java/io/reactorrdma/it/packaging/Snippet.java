package io.reactorrdma.it.packaging;

import io.reactorrdma.it.support.Prerequisites;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A block of Java in the README or the docs. */
record Snippet(String page, int line, String code) {
    private static final Pattern BLOCK = Pattern.compile("(?sm)^```java\n(.*?)^```");

    /** Returns the pages at the top and under docs. */
    static List<Path> pages() throws IOException {
        try (Stream<Path> docs = Files.walk(Prerequisites.ROOT.resolve("docs"))) {
            return Stream.concat(
                            Stream.of("README.md", "CONTRIBUTING.md", "CHANGELOG.md")
                                    .map(Prerequisites.ROOT::resolve),
                            docs.sorted())
                    .filter(page -> page.toString().endsWith(".md"))
                    .toList();
        }
    }

    static List<Snippet> of(Path page) throws IOException {
        String text = Files.readString(page);
        List<Snippet> found = new ArrayList<>();
        for (Matcher block = BLOCK.matcher(text); block.find(); ) {
            int line = (int) text.substring(0, block.start()).lines().count() + 1;
            found.add(new Snippet(Prerequisites.ROOT.relativize(page).toString(), line, block.group(1)));
        }
        return found;
    }

    static Snippet ofReadme() throws IOException {
        return of(Prerequisites.ROOT.resolve("README.md")).get(0);
    }

    /** Returns what it says that it prints: the comment on each line with a {@code println}. */
    List<String> promisedLines() {
        return code.lines()
                .filter(text -> text.contains("println"))
                .map(text -> text.substring(text.indexOf("// ") + 3))
                .toList();
    }

    @Override
    public String toString() {
        return page + ":" + line;
    }
}
