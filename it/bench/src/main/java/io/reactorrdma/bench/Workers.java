package io.reactorrdma.bench;

import io.reactorrdma.bench.worker.Keys;
import io.reactorrdma.bench.worker.Sample;
import io.reactorrdma.bench.worker.Work;
import io.reactorrdma.bench.worker.Worker;
import io.reactorrdma.samples.support.Subprocess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.locks.LockSupport;

/** The two processes of a library in one setting, started when they are first needed. */
final class Workers {
    /** A property: the program that runs the workers, if that is not ours. */
    static final String JAVA = "bench.java";

    private static final List<String> OPTIONS = List.of(
            "--add-opens=java.base/jdk.internal.misc=ALL-UNNAMED",
            "--add-opens=java.base/java.util.zip=ALL-UNNAMED",
            "-Xmn32m", // a first touch of memory is slow, and would count against whoever allocates
            "-Dagrona.disable.bounds.checks=true",
            "-Dio.netty.leakDetection.level=disabled");

    private final String name;
    private final List<String> arguments;
    private final List<Integer> cpus;
    private final boolean isOneProcess;
    private final List<Program> both = new ArrayList<>();

    /** The server takes the first CPU, and the client the last. */
    Workers(String name, String library, String setting, List<Integer> cpus) {
        this(name, library, setting, cpus, false);
    }

    /** In one process, the first CPU is left to the application's thread. */
    Workers(String name, String library, String setting, List<Integer> cpus, boolean isOneProcess) {
        this.isOneProcess = isOneProcess;
        this.name = name;
        this.cpus = cpus;
        arguments = List.of(library, setting);
    }

    private Program start(int cpu, Work work) {
        List<String> command =
                Subprocess.java(Worker.class.getName(), arguments.get(0), arguments.get(1), Integer.toString(cpu));
        command.addAll(1, OPTIONS);
        command.add(1, "-D" + Worker.OTHER_CPU + "=" + cpus.get(0));
        command.set(0, System.getProperty(JAVA, command.get(0)));
        command.add(1, "-D" + Keys.PROPERTY + "=" + System.getProperty(Keys.PROPERTY));
        if (work.size() > 4096) {
            command.add(1, "-Dreactor.netty.send.maxPrefetchSize=4");
        }
        return new Program(
                command,
                Map.of(
                        "UCX_TLS",
                        arguments.get(1),
                        "UCX_NET_DEVICES",
                        "lo",
                        "UCX_ERROR_SIGNALS",
                        "",
                        "UCX_LOG_LEVEL",
                        "error"));
    }

    Contestant doing(Work work) {
        return doing(name, work);
    }

    Contestant doing(String as, Work work) {
        return new Contestant() {
            @Override
            public String name() {
                return as;
            }

            @Override
            public Sample measure(Duration duration) {
                if (both.isEmpty()) {
                    if (!isOneProcess) {
                        both.add(start(cpus.get(0), work));
                    }
                    both.add(start(cpus.get(cpus.size() - 1), work));
                }
                both.forEach(program -> program.signal("CONT"));
                String address = both.get(0).ask(work.toString());
                Sample sample =
                        Sample.parse(both.get(both.size() - 1).ask(work + " " + address + " " + duration.toNanos()));
                // Until the server has finished. Stopped, neither its spinning nor its compiler disturbs the next.
                LockSupport.parkNanos(Duration.ofMillis(80).toNanos());
                both.forEach(program -> program.signal("STOP"));
                return sample;
            }

            @Override
            public OptionalInt size() {
                return OptionalInt.of(work.size());
            }

            @Override
            public boolean warmsUp() {
                return true;
            }

            @Override
            public void stop() {
                both.forEach(program -> program.signal("CONT"));
                both.forEach(Program::close);
                both.clear();
            }
        };
    }
}
