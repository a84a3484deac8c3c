package io.reactorrdma.bench.worker;

import java.time.Duration;
import java.util.function.Consumer;

/** One library's two ends. */
interface Driver {
    /** Gives an address to {@code listening}, and serves one run there, perhaps before it returns. */
    void serve(Work work, Consumer<String> listening);

    Sample run(Work work, String address, Duration duration);
}
