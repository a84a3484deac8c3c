package io.reactorrdma.info;

import io.reactorrdma.endpoint.Capabilities;
import io.reactorrdma.endpoint.Transport;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** What {@code Rdma.info()} found on this machine. It does not change. */
public interface RdmaInfo {
    /** Returns what was found for a transport. */
    TransportInfo transport(Transport transport);

    /** Returns how many bytes this process may lock, which devices do with registered memory; empty for no limit. */
    OptionalLong memlockLimit();

    /** One transport. */
    interface TransportInfo {
        /** Returns whether it has a device that works. If not, {@link #problems()} says why. */
        boolean isUsable();

        /** Returns the version of its system library, where that tells it. */
        Optional<String> libraryVersion();

        List<Device> devices();

        /** Returns what stops it or holds it back. */
        List<Problem> problems();
    }

    /** A verbs device, a libfabric provider on one of its domains, or shared memory. */
    interface Device {
        String name();

        /** Returns the name for {@code ?provider=}, on fabric. */
        Optional<String> provider();

        /** Returns the ports, on verbs. */
        List<Port> ports();

        Capabilities capabilities();

        /**
         * Returns what the kernel tells of a verbs device, for people: those of {@code kind}, {@code driver}, {@code
         * driver_version}, {@code firmware} and {@code numa_node} that it has.
         */
        Map<String, String> details();
    }

    /** A port of a verbs device. */
    interface Port {
        int number();

        /** Returns the kernel's word for it, such as {@code ACTIVE} or {@code DOWN}. */
        String state();

        /** Returns {@code Ethernet} or {@code InfiniBand}. */
        String linkLayer();

        /** Returns the network interface whose addresses lead to it, on Ethernet. */
        Optional<String> networkInterface();

        /**
         * Returns those of {@code rate}, {@code mtu} (of the network interface) and {@code gids} (with their versions
         * of RoCE) that it has, for people.
         */
        Map<String, String> details();
    }

    /** Something that is wrong or missing, in sentences for a person. */
    interface Problem {
        String description();

        String remedy();
    }
}
