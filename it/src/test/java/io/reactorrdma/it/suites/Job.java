package io.reactorrdma.it.suites;

import io.reactorrdma.samples.support.Failure;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A suite, or the piece of it that was asked for.
 *
 * @param methods regular expressions for the tests to run, as CLASS#METHOD. Each must match one.
 */
record Job(Suite suite, List<String> classes, List<String> methods, boolean isWhole) {
    /** SUITE, CLASS or SUITE:CLASS, where a class may be followed by #METHOD. Only a class begins with a capital. */
    private static final Pattern FORM = Pattern.compile(
            "(?<alone>[a-z*][a-z0-9*-]*)|(?:(?<suite>[a-z0-9*-]+):)?(?<class>[\\w.*]+)(?:#(?<method>[\\w*]+))?");

    private static final String HINT = "; case matters, and ./run test --list shows the classes of each suite";
    private static final String ANY_PACKAGE = "(.*\\.)?";

    static Job whole(Suite suite) {
        return new Job(suite, suite.classes(), List.of(".*"), true);
    }

    /** Returns what a pattern of {@code --only} names. A class with no suite runs in the first that has it. */
    static List<Job> matching(String pattern, List<Suite> suites) {
        // A file's name, or a test's as a run prints it, will do.
        Matcher form = FORM.matcher(pattern.replaceFirst("(?<=\\w)(\\(.*|\\.java)$", ""));
        Failure.require(form.matches(), "\"" + pattern + "\" is not SUITE, CLASS, SUITE:CLASS or CLASS#METHOD" + HINT);
        if (form.group("alone") != null) {
            return named(form.group("alone"), suites).stream().map(Job::whole).toList();
        }
        boolean anySuite = form.group("suite") == null;
        String wanted = ANY_PACKAGE + regex(form.group("class"));
        String methods = wanted + "#" + (form.group("method") == null ? ".*" : regex(form.group("method")));
        List<Job> jobs = new ArrayList<>();
        List<String> taken = new ArrayList<>();
        for (Suite suite : anySuite ? suites : named(form.group("suite"), suites)) {
            List<String> classes = (anySuite || form.group("suite").contains("*")
                            ? suite.classes()
                            : suite.classesOfModule())
                    .stream()
                            .filter(name -> name.matches(wanted) && !(anySuite && taken.contains(name)))
                            .toList();
            taken.addAll(classes);
            if (!classes.isEmpty()) {
                jobs.add(new Job(suite, classes, List.of(methods), false));
            }
        }
        Failure.require(!jobs.isEmpty(), "no test class matches \"" + pattern + "\"" + HINT);
        return jobs;
    }

    /** Returns one job for each suite, since a suite has one folder. */
    static List<Job> merge(List<Job> jobs) {
        Map<Suite, Job> merged = new LinkedHashMap<>();
        jobs.forEach(job -> merged.merge(job.suite, job, Job::and));
        return List.copyOf(merged.values());
    }

    private Job and(Job other) {
        return new Job(suite, union(classes, other.classes), union(methods, other.methods), isWhole || other.isWhole);
    }

    private static List<String> union(List<String> some, List<String> others) {
        return Stream.concat(some.stream(), others.stream()).distinct().toList();
    }

    private static List<Suite> named(String glob, List<Suite> suites) {
        List<Suite> found =
                suites.stream().filter(suite -> suite.name.matches(regex(glob))).toList();
        Failure.require(!found.isEmpty(), "there is no suite \"" + glob + "\"" + HINT);
        return found;
    }

    /** Returns one of {@link #methods} as it was typed. */
    static String glob(String regex) {
        return regex.replace(ANY_PACKAGE, "").replace(".*", "*").replace("\\.", ".");
    }

    private static String regex(String glob) {
        return glob.replace(".", "\\.").replace("*", ".*");
    }
}
