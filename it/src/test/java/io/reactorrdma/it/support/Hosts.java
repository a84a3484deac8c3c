package io.reactorrdma.it.support;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;

/** Two network namespaces, joined by a veth pair and to nothing else. They end with the processes that hold them. */
public final class Hosts implements AutoCloseable {
    private static final List<String> HOLD = List.of("sh", "-c", "echo ready; exec cat");

    public final Host first;
    public final Host second;

    /** One namespace. */
    public record Host(Child holder, String ipv4, String ipv6) {
        /** Returns the start of a command that runs there. */
        public List<String> prefix() {
            return join(enter(holder), List.of("--net", "--"));
        }

        /** Runs {@code ip} there. */
        public void ip(String arguments) {
            List<String> command = join(prefix(), List.of(("/sbin/ip " + arguments).split(" ")));
            Child.Outcome outcome = new Child(new ProcessBuilder(command)).outcome();
            assertThat(outcome.status()).as(outcome.text()).isZero();
        }
    }

    public Hosts() {
        List<String> unshare = Prerequisites.IS_SUPERUSER
                ? List.of("unshare", "--net")
                : List.of("unshare", "--net", "--map-root-user");
        Prerequisites.prepare(
                "network namespaces", join(unshare, List.of("true")).toArray(String[]::new));
        first = new Host(hold(unshare), "198.51.100.1", "2001:db8::1");
        second = new Host(hold(join(enter(first.holder), List.of("unshare", "--net"))), "198.51.100.2", "2001:db8::2");
        first.ip("link add wire type veth peer name wire netns " + second.holder.pid());
        for (Host host : List.of(first, second)) {
            host.ip("address add " + host.ipv4 + "/24 dev wire");
            host.ip("address add " + host.ipv6 + "/64 dev wire nodad");
            host.ip("link set lo up");
            host.ip("link set wire up");
        }
    }

    private static List<String> enter(Child holder) {
        List<String> command = List.of("nsenter", "--target", Long.toString(holder.pid()));
        return Prerequisites.IS_SUPERUSER ? command : join(command, List.of("--user", "--preserve-credentials"));
    }

    private static Child hold(List<String> prefix) {
        Child holder = new Child(new ProcessBuilder(join(prefix, HOLD)));
        assertThat(holder.nextLine()).isEqualTo("ready");
        return holder;
    }

    private static List<String> join(List<String> start, List<String> rest) {
        List<String> all = new ArrayList<>(start);
        all.addAll(rest);
        return all;
    }

    @Override
    public void close() {
        second.holder.close();
        first.holder.close();
    }
}
