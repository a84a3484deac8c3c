package io.reactorrdma.it.suites;

import io.reactorrdma.it.support.Prerequisites;
import java.nio.file.Path;

/** Runs on a second build of the native code, with AddressSanitizer and UndefinedBehaviorSanitizer. */
final class Sanitized {
    private static final Path BUILD = Prerequisites.ROOT.resolve("it/target/sanitized");
    private static final Path CLASSES = BUILD.resolve("classes");

    /** The JVM handles its own faults, and frees little before it exits. */
    private static final String FOR_A_JVM = "handle_segv=0:handle_sigbus=0:handle_sigfpe=0:use_sigaltstack=0";

    private static String runtime;

    private Sanitized() {}

    static Suite of(Suite suite) {
        return suite.tests("sanitized").except("scenarios.ScaleTest").light().with(launch -> {
            String common = FOR_A_JVM + ":log_path='" + launch.finding() + "'";
            launch.environment("LD_PRELOAD=" + build());
            launch.environment("ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:" + common);
            launch.environment("UBSAN_OPTIONS=print_stacktrace=1:" + common);
            launch.firstOnClassPath(CLASSES.toString());
        });
    }

    /** Returns the library that a process must load before any other. */
    private static synchronized String build() {
        if (runtime == null) {
            String what = "a build with the sanitizers";
            Prerequisites.prepare(
                    what,
                    "cmake",
                    "-S" + Prerequisites.ROOT.resolve("native"),
                    "-B" + BUILD,
                    "-DSANITIZE=ON",
                    "-DJAVA_HOME=" + System.getProperty("java.home"),
                    "-DOUTPUT_ROOT=" + CLASSES.resolve("META-INF/native"));
            Prerequisites.prepare(what, "cmake", "--build", BUILD.toString(), "--parallel", "2");
            runtime = Prerequisites.prepare(what, "cc", "-print-file-name=libasan.so");
        }
        return runtime;
    }
}
