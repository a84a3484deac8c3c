package io.reactorrdma.it.tools;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.reactorrdma.it.support.Prerequisites;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Holds the Grafana dashboard against a Prometheus scrape. */
final class Dashboard {
    private static final Pattern SERIES = Pattern.compile("(\\w+)\\{|label_values\\((\\w+)");
    private static final Pattern LABELS = Pattern.compile("by \\(([^)]*)\\)|(\\w+)(?:=|!=|!~)");

    /** Prometheus adds these itself. */
    private static final Set<String> OF_THE_TARGET = Set.of("job", "instance");

    private Dashboard() {}

    static void assertIsServedBy(String scrape) throws IOException {
        JsonNode dashboard = new ObjectMapper()
                .readTree(Prerequisites.ROOT
                        .resolve("docs/grafana-dashboard.json")
                        .toFile());
        List<String> queries = new ArrayList<>(dashboard.findValuesAsText("expr"));
        assertThat(queries).isNotEmpty();
        dashboard.findValuesAsText("query").stream()
                .filter(query -> query.contains("("))
                .forEach(queries::add);
        for (String query : queries) {
            List<String> labels = matches(LABELS, query)
                    .flatMap(found -> Stream.of(found.split(", *")))
                    .filter(label -> !OF_THE_TARGET.contains(label))
                    .toList();
            assertThat(matches(SERIES, query)).as(query).isNotEmpty().allSatisfy(name -> {
                Optional<String> sample = scrape.lines()
                        .filter(line -> line.startsWith(name + "{"))
                        .findFirst();
                assertThat(sample).as(name).isPresent();
                labels.forEach(label -> assertThat(sample.get()).containsPattern("[{,]" + label + "="));
            });
        }
    }

    private static Stream<String> matches(Pattern either, String query) {
        return either.matcher(query).results().map(found -> found.group(found.group(1) == null ? 2 : 1));
    }
}
