package io.reactorrdma.internal.jni;

import io.reactorrdma.endpoint.DeviceEvent;
import io.reactorrdma.endpoint.Transport;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.ConcurrentHashMap;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.FluxSink;
import reactor.util.Logger;
import reactor.util.Loggers;

/** The verbs devices are the process's, so one thread reads their events for all, while anybody wants them. */
public final class DeviceEvents {
    private static final Logger LOG = Loggers.getLogger(DeviceEvents.class);
    private static final int WAIT_MILLIS = 250;
    private static final int MAX_HELD = 1024;

    /** In the order of enum ibv_event_type. */
    private static final List<String> KINDS = List.of(("CQ_ERR QP_FATAL QP_REQ_ERR QP_ACCESS_ERR COMM_EST SQ_DRAINED"
                    + " PATH_MIG PATH_MIG_ERR DEVICE_FATAL PORT_ACTIVE PORT_ERR LID_CHANGE PKEY_CHANGE SM_CHANGE"
                    + " SRQ_ERR SRQ_LIMIT_REACHED QP_LAST_WQE_REACHED CLIENT_REREGISTER GID_CHANGE WQ_FATAL")
            .split(" "));

    private static final Map<FluxSink<DeviceEvent>, String> SINKS = new ConcurrentHashMap<>();
    private static boolean reading;

    private record Found(String device, String kind, OptionalInt port) implements DeviceEvent {}

    private DeviceEvents() {}

    /** Fails a subscriber that falls far behind. */
    public static Flux<DeviceEvent> of(String device) {
        return Flux.<DeviceEvent>create(sink -> add(sink, device)).onBackpressureBuffer(MAX_HELD);
    }

    /**
     * Logs a device's events until it is gone. Reading them is also what makes some drivers fail the work of a broken
     * queue pair.
     */
    public static Disposable log(String device, Runnable onGone) {
        return of(device).subscribe(DeviceEvents::log, error -> onGone.run());
    }

    private static void log(DeviceEvent event) {
        String line = event.device() + " reports " + event.kind()
                + (event.port().isPresent() ? " on port " + event.port().getAsInt() : "") + ".";
        switch (event.kind()) {
            case "CQ_ERR", "DEVICE_FATAL", "PORT_ERR", "SRQ_ERR", "WQ_FATAL" -> LOG.warn(line);
            case "PORT_ACTIVE", "LID_CHANGE", "PKEY_CHANGE", "SM_CHANGE" -> LOG.info(line);
            default -> LOG.debug(line); // It is routine, or its connection fails and says why.
        }
    }

    private static synchronized void add(FluxSink<DeviceEvent> sink, String device) {
        SINKS.put(sink, device);
        sink.onDispose(() -> SINKS.remove(sink));
        if (!reading) {
            Thread reader = new Thread(DeviceEvents::read, "rdma-device-events");
            reader.setDaemon(true);
            reader.start();
            reading = true;
        }
    }

    private static synchronized boolean isWanted() {
        reading = !SINKS.isEmpty();
        return reading;
    }

    private static void read() {
        ByteBuffer buffer = Event.newBuffer();
        long table = 0;
        while (isWanted()) {
            try {
                table = table == 0 ? TransportLoader.table(Transport.VERBS) : table;
                int result = Natives.transportEvent(table, buffer, WAIT_MILLIS);
                if (result != 0) {
                    dispatch(Event.of(buffer), result);
                }
            } catch (RuntimeException e) {
                SINKS.keySet().forEach(sink -> sink.error(e));
            }
        }
    }

    private static void dispatch(Event event, int result) {
        String source = event.device();
        SINKS.forEach((sink, device) -> {
            try {
                if (source.equals(device)) {
                    Errno.check(result, "read the events of " + device);
                    sink.next(describe(event));
                }
            } catch (RuntimeException e) {
                sink.error(e);
            }
        });
    }

    private static DeviceEvent describe(Event event) {
        return new Found(
                event.device(),
                event.status() < KINDS.size() ? KINDS.get(event.status()) : "EVENT_" + event.status(),
                event.port() == 0 ? OptionalInt.empty() : OptionalInt.of(event.port()));
    }
}
