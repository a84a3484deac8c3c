package io.reactorrdma.it.hosts;

import static org.assertj.core.api.Assertions.assertThat;

import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Hosts;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A network that goes silent, and tells neither end. */
class PartitionTest {
    @Test
    void heartbeatsFindAPartitionAndARetryRecoversWhenItHeals() {
        try (Hosts hosts = new Hosts();
                Exchange.Server server = Exchange.serve(hosts.first.prefix(), "tcp://" + hosts.first.ipv4() + ":0")) {
            List<String> command = new ArrayList<>(hosts.second.prefix());
            command.addAll(Child.java(Reconnecting.class.getName(), server.address()));
            try (Child client = new Child(new ProcessBuilder(command))) {
                assertThat(client.nextLine()).isEqualTo("* connected");

                // Frames to a hardware address that nobody has are dropped without a word.
                hosts.second.ip("neighbour replace " + hosts.first.ipv4() + " lladdr 02:00:00:00:00:01 dev wire");
                assertThat(client.nextLine()).contains("RdmaTimeoutException", "silent");

                hosts.second.ip("neighbour delete " + hosts.first.ipv4() + " dev wire");
                assertThat(client.nextLine()).isEqualTo("* connected");
            }
        }
    }
}
