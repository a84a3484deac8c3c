package io.reactorrdma.samples.check;

import io.reactorrdma.samples.support.Subprocess;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;

/** This machine, with this JVM's class path. */
final class LocalMachine implements Machine {
    @Override
    public String name() {
        return "this machine";
    }

    @Override
    public List<String> command(long patienceSeconds) {
        List<String> command = new ArrayList<>(List.of("sh", "-c", PREPARE + SUPERVISE, "sh"));
        command.addAll(Subprocess.java(Subprocess.MAIN, CheckEnd.NAME, Long.toString(patienceSeconds)));
        return command;
    }

    @Override
    public void feed(OutputStream input) {}

    @Override
    public String explain(int status, List<String> output) {
        String said = " (" + Machine.lastWords(output) + ").";
        return status == NO_FOLDER
                ? "Cannot make a temporary folder" + said + " Set TMPDIR to a folder that you can write to."
                : "An end exited with status " + status + " before it was ready" + said;
    }
}
