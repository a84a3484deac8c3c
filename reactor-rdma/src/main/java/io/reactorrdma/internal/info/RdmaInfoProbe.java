package io.reactorrdma.internal.info;

import static java.util.Objects.requireNonNull;

import io.reactorrdma.endpoint.Capabilities;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.info.RdmaInfo;
import io.reactorrdma.internal.jni.CapabilityFlags;
import io.reactorrdma.internal.jni.DeviceList;
import io.reactorrdma.internal.jni.Errno;
import io.reactorrdma.internal.jni.NativeLibrary;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.jni.TransportLoader;
import io.reactorrdma.internal.transport.VerbSet;
import io.reactorrdma.internal.transport.tcp.TcpOptions;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** Asks each transport what it finds, and judges that. */
public final class RdmaInfoProbe implements RdmaInfo {
    /** Below this, a device runs out with a few regions of ordinary size. */
    private static final long AMPLE_MEMLOCK = 256 << 20;

    private static final TransportLoader.Obstacle NO_FABRIC_DEVICE = new TransportLoader.Obstacle(
            "This host has no device for libfabric to drive.", "Use rdma:// or tcp://, which need none.");

    private final Map<Transport, TransportInfo> transports = new EnumMap<>(Transport.class);
    private final long memlock = NativeLibrary.isAvailable() ? Natives.memlockLimit() : Long.MAX_VALUE;

    private record Found(
            boolean isUsable, Optional<String> libraryVersion, List<Device> devices, List<Problem> problems)
            implements TransportInfo {}

    private record FoundDevice(
            String name,
            Optional<String> provider,
            List<Port> ports,
            Capabilities capabilities,
            Map<String, String> details)
            implements Device {}

    private record Trouble(String description, String remedy) implements Problem {}

    private RdmaInfoProbe() {
        for (Transport transport : Transport.values()) {
            transports.put(transport, examine(transport));
        }
    }

    public static RdmaInfo gather() {

        return new RdmaInfoProbe();
    }

    private TransportInfo examine(Transport transport) {
        if (transport == Transport.TCP) {
            int flags = TcpOptions.limits(0).capabilities();
            Device sockets = new FoundDevice(
                    "sockets",
                    Optional.empty(),
                    List.of(),
                    VerbSet.of(verb -> CapabilityFlags.isNative(flags, verb)),
                    Map.of());
            return new Found(true, Optional.empty(), List.of(sockets), List.of());
        }
        // Loading libfabric changes the environment, which is not worth it where it has nothing to drive.
        boolean pointless = transport == Transport.FABRIC
                && NativeLibrary.isAvailable()
                && !Sysfs.hasFabricDevice()
                && !TransportLoader.allowsSocketProviders();
        TransportLoader.Obstacle obstacle = pointless ? NO_FABRIC_DEVICE : TransportLoader.obstacle(transport);
        if (obstacle != null) {
            return new Found(
                    false,
                    Optional.empty(),
                    List.of(),
                    List.of(new Trouble(obstacle.description(), obstacle.remedy())));
        }
        DeviceList survey = DeviceList.of(TransportLoader.table(transport));
        List<Device> devices = new ArrayList<>();
        List<Problem> problems = new ArrayList<>();
        boolean usable = false;
        for (DeviceList.Device found : survey.devices()) {
            if (TransportLoader.refuses(found.provider())) {
                continue;
            }
            Device device = new FoundDevice(
                    transport == Transport.SHM ? "memory" : found.name(),
                    Sysfs.unlessEmpty(found.provider()),
                    transport == Transport.VERBS ? Sysfs.portsOf(found.name()) : List.of(),
                    VerbSet.of(verb -> CapabilityFlags.isNative(found.capabilities(), verb)),
                    transport == Transport.VERBS ? Sysfs.detailsOf(found.name()) : Map.of());
            devices.add(device);
            usable |= judge(device, found.status(), problems);
        }
        if (transport == Transport.FABRIC && devices.isEmpty()) {
            problems.add(new Trouble(
                    "libfabric offers no provider for this host's devices.",
                    "See that FI_PROVIDER does not hide it, and that an interface is up."));
        }
        boolean pins = survey.devices().stream()
                .anyMatch(one -> CapabilityFlags.has(one.capabilities(), CapabilityFlags.PINS_MEMORY));
        if (pins && memlock < AMPLE_MEMLOCK) {
            problems.add(new Trouble(
                    "The memlock limit is " + memlock + " bytes, and all memory that a device uses counts against it.",
                    Errno.MEMLOCK_REMEDY));
        }
        return new Found(usable, Sysfs.unlessEmpty(survey.version()), List.copyOf(devices), List.copyOf(problems));
    }

    /** Returns whether the device works. */
    private static boolean judge(Device device, int status, List<Problem> problems) {
        if (status == Errno.EPROTONOSUPPORT && device.provider().isPresent()) {
            problems.add(new Trouble(TransportLoader.OLD_EFA.description(), TransportLoader.OLD_EFA.remedy()));
            return false;
        }
        if (status < 0) {
            problems.add(new Trouble(
                    device.name() + " cannot make a reliable connection: " + Errno.describe(status) + ".",
                    "For EFA, use fabric:// with ?provider=efa. Else check access to /dev/infiniband, and ulimit -l."));
            return false;
        }
        List<Port> down = device.ports().stream()
                .filter(port -> !port.state().equals("ACTIVE"))
                .toList();
        for (Port port : down) {
            problems.add(new Trouble(
                    "Port " + port.number() + " of " + device.name() + " is " + port.state() + ".",
                    port.linkLayer().equals("InfiniBand")
                            ? "Check its cable, and that a subnet manager runs."
                            : "Check its cable, and bring its network interface up."));
        }
        return down.isEmpty() || down.size() < device.ports().size();
    }

    @Override
    public TransportInfo transport(Transport transport) {
        return requireNonNull(transports.get(transport), "transport");
    }

    @Override
    public OptionalLong memlockLimit() {
        return memlock == Long.MAX_VALUE ? OptionalLong.empty() : OptionalLong.of(memlock);
    }

    @Override
    public String toString() {
        return "RdmaInfo[" + transports + ", memlock " + memlockLimit() + "]";
    }
}
