package io.reactorrdma.it.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Hosts;
import io.reactorrdma.it.support.Prerequisites;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** OpenSSH's server in a namespace, with keys and settings of its own. It needs no service of the system's. */
final class Sshd implements AutoCloseable {
    static final String USER = System.getProperty("user.name");

    /** As root it wants the folder that its service makes, and the user that its package adds. */
    private static final String AS_ROOT = """
        set -e
        mount -t tmpfs tmpfs /run
        mkdir -m 755 /run/sshd
        { cat /etc/passwd; echo sshd:x:65534:65534::/run/sshd:/bin/false; } >/run/passwd
        mount --bind /run/passwd /etc/passwd
        exec "$@"
        """;

    private final Child process;

    /** Logins get {@code temporary} as their TMPDIR, and this JVM's {@code java}. */
    Sshd(Hosts.Host host, Path folder, Path temporary) throws IOException {
        Path config = Files.writeString(folder.resolve("sshd-" + host.ipv4()), """
                ListenAddress %1$s:2222
                HostKey "%2$s/host"
                AuthorizedKeysFile "%2$s/user.pub"
                PidFile none
                StrictModes no
                UsePAM no
                AuthenticationMethods publickey
                PermitUserRC no
                SetEnv "TMPDIR=%3$s" "PATH=%4$s/bin:/usr/bin:/bin"
                """.formatted(
                        host.ipv4(), folder, temporary, System.getProperty("java.home")));
        List<String> command = new ArrayList<>(host.prefix());
        if (Prerequisites.IS_SUPERUSER) {
            Prerequisites.prepare("a mount namespace", "unshare", "--mount", "true");

            command.addAll(List.of("unshare", "--mount", "sh", "-c", AS_ROOT, "sh"));
        } else {
            // The namespace's root is not one who can change users, so it must know who it really is.
            command.addAll(List.of(
                    "unshare",
                    "--map-user=" + Files.getAttribute(config, "unix:uid"),
                    "--map-group=" + Files.getAttribute(config, "unix:gid")));
        }
        String program = Prerequisites.prepare(
                "an ssh server", Prerequisites.ROOT.resolve("it/sshd").toString());
        command.addAll(List.of(program, "-D", "-e", "-f", config.toString()));
        process = new Child(new ProcessBuilder(command));
        assertThat(process.nextLine()).startsWith("Server listening on " + host.ipv4());
    }

    /** Makes the keys, and returns the client's settings, in which {@code first} is an alias of that host. */
    static Path prepare(Path folder, Hosts hosts) throws IOException {

        for (String key : List.of("host", "user")) {
            String file = folder.resolve(key).toString();
            Prerequisites.prepare("a key for ssh", "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file);
        }
        Files.writeString(folder.resolve("known"), "ours " + Files.readString(folder.resolve("host.pub")));
        return Files.writeString(folder.resolve("ssh config"), """
                Host first
                    HostName %1$s
                    User %2$s
                Host *
                    Port 2222
                    IdentityFile "%3$s/user"
                    IdentityAgent none
                    HostKeyAlias ours
                    UserKnownHostsFile "%3$s/known"
                """.formatted(hosts.first.ipv4(), USER, folder));
    }

    @Override
    public void close() {
        process.close();
    }
}
