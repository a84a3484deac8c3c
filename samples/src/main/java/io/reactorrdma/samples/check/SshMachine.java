package io.reactorrdma.samples.check;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Shell;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Another machine. Its shell gets a fixed script; the jar, and all that the user typed, go over ssh's input. */
final class SshMachine implements Machine {
    private static final int NO_JAVA = 98;
    private static final int SSH_FAILED = 255;

    private static final List<String> OPTIONS = List.of(
            "BatchMode=yes",
            "ConnectTimeout=20",
            "ServerAliveInterval=15",
            "ClearAllForwardings=yes",
            "RemoteCommand=none",
            "ControlMaster=no"); // a new master could outlive us

    /** Nothing follows the jar until the end is ready, so a {@code head} that reads ahead takes nothing from it. */
    private static final String SCRIPT = "IFS= read -r java && read -r size || exit 1; "
            + "command -v \"$java\" >/dev/null || exit " + NO_JAVA + "; "
            + PREPARE
            + "head -c \"$size\" >\"$d/tools.jar\" || exit " + NO_FOLDER + "; "
            + "set -- \"$java\" -jar \"$d/tools.jar\" \"$@\"; "
            + SUPERVISE;

    private final String host;
    private final @Nullable Path config;
    private final String java;
    private final Path jar;

    SshMachine(String host, @Nullable Path config, String java) {
        // Older versions of ssh put the name into a ProxyCommand unquoted.
        Failure.require(
                host.matches("[\\w\\[:][\\w.@:%/+\\[\\]-]*"),
                "\"" + host + "\" is not a host. Write HOST, USER@HOST or an alias; ssh's options go in --ssh-config.");
        Failure.require(
                java.matches("[^-\\p{Cc}]\\P{Cc}*"),
                "\"" + java + "\" is not a program. Give --java a path such as /usr/bin/java.");
        Failure.require(
                config == null || Files.isReadable(config),
                "Cannot read " + config + ". Give --ssh-config a file in the format of ~/.ssh/config.");
        this.host = host;
        this.config = config;
        this.java = java;
        jar = ToolsJar.find();
    }

    @Override
    public String name() {
        return host;
    }

    @Override
    public List<String> command(long patienceSeconds) {
        List<String> command = new ArrayList<>(List.of("ssh", "-T"));
        if (config != null) {
            command.addAll(List.of("-F", config.toString()));
        }
        OPTIONS.forEach(option -> command.addAll(List.of("-o", option)));
        String remote = Shell.quote(List.of("sh", "-c", SCRIPT, "sh", CheckEnd.NAME, Long.toString(patienceSeconds)));
        command.addAll(List.of("--", host, "exec " + remote));
        return command;
    }

    @Override
    public void feed(OutputStream input) throws IOException {
        byte[] bytes = Files.readAllBytes(jar);
        input.write((java + "\n" + bytes.length + "\n").getBytes(UTF_8));
        input.write(bytes);
        input.flush();
    }

    @Override
    public String explain(int status, List<String> output) {
        String said = " (" + Machine.lastWords(output) + "). ";
        return switch (status) {
            case SSH_FAILED ->
                "ssh to " + host + " failed" + said + "Make \"ssh " + host + " true\" work without a prompt.";
            case NO_JAVA ->
                "There is no \"" + java + "\" on " + host + ". Install Java 17 or later there, or give --java PATH.";
            case NO_FOLDER ->
                "Cannot copy the jar to " + host + said + "Make room in its /tmp, or set TMPDIR for ssh logins there.";
            default ->
                "\"" + java + "\" on " + host + " exited with status " + status + " before it was ready" + said
                        + "It must be Java 17 or later: give --java PATH.";
        };
    }
}
