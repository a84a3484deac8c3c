package io.reactorrdma.samples.check;

import java.io.IOException;
import java.io.OutputStream;
import java.util.List;

/** Where an end runs. There a shell makes it a folder, watches over it, and cleans up however it ends. */
interface Machine {
    int NO_FOLDER = 97;

    /** Makes the folder {@code $d}. The scripts are one line with no single quote, which any login shell passes on. */
    String PREPARE = "d= p= w=; "
            + "trap \"kill -9 \\$p \\$w 2>/dev/null; wait; rm -rf \\\"\\$d\\\"\" EXIT; "
            + "trap \"exit 1\" HUP INT TERM PIPE; "
            + "d=$(mktemp -d \"${TMPDIR:-/tmp}/reactor-rdma-check.XXXXXX\") && mkfifo \"$d/in\" || exit "
            + NO_FOLDER + "; ";

    /** Runs the Java command in {@code $@}, and kills it when the input ends, which stops even a frozen JVM. */
    String SUPERVISE = "java=$1; shift; exec 3<&0; "
            + "\"$java\" -XX:-UsePerfData -Djava.io.tmpdir=\"$d\" \"$@\" <\"$d/in\" 3<&- & p=$! ; "
            + "{ cat <&3 >\"$d/in\"; kill -9 $p; } >/dev/null 2>&1 & w=$! ; "
            + "wait $p; status=$?; p=; exit $status";

    String name();

    /** Returns the command that starts a {@link CheckEnd}, which gives up after so long without a note. */
    List<String> command(long patienceSeconds);

    /** Writes what the command reads before it starts the end. */
    void feed(OutputStream input) throws IOException;

    /** Returns the cause and the remedy, for a command that ended before its end was ready. */
    String explain(int status, List<String> output);

    /** Returns the end of some output, as one line. */
    static String lastWords(List<String> output) {
        List<String> lines = output.stream()
                .filter(line -> !line.isBlank() && !line.startsWith("\tat "))
                .toList();
        return lines.isEmpty()
                ? "no output"
                : String.join(" ", lines.subList(Math.max(0, lines.size() - 3), lines.size()));
    }
}
