package io.reactorrdma.bench.worker;

import io.reactorrdma.samples.support.Failure;
import io.reactorrdma.samples.support.Latencies;
import io.reactorrdma.samples.support.Payloads;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Threads that each send a request and wait for its reply, again and again. Every byte of both is compared. */
final class Requests implements Driver {
    private static final byte[] REQUEST = randomBytes(100);

    /** One library's request and response, with its default settings. */
    interface Service {
        /** Returns the address. */
        String serve(Function<ByteBuffer, byte[]> handler);

        /** Returns what sends a request and blocks for the reply. It stays connected. */
        Function<byte[], ByteBuffer> connect(String address);
    }

    private final Service service;
    private volatile byte[] reply = REQUEST;
    private @Nullable String address;
    private @Nullable Function<byte[], ByteBuffer> client;

    Requests(Service service) {
        this.service = service;
    }

    static byte[] randomBytes(int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(length).nextBytes(bytes);
        return bytes;
    }

    @Override
    public void serve(Work work, Consumer<String> listening) {
        reply = randomBytes(work.size());
        if (address == null) {
            address = service.serve(request -> {
                Payloads.require(request.mismatch(ByteBuffer.wrap(REQUEST)) < 0, 0);
                return reply;
            });
        }
        listening.accept(address);
    }

    @Override
    public Sample run(Work work, String server, Duration duration) {
        Function<byte[], ByteBuffer> call = client == null ? service.connect(server) : client;
        client = call;
        ByteBuffer expected = ByteBuffer.wrap(randomBytes(work.size()));
        Latencies latencies = new Latencies();
        ExecutorService threads =
                work.kind() == Work.Kind.REQUESTS ? Executors.newCachedThreadPool() : virtualThreads();
        long start = System.nanoTime();
        List<CompletableFuture<Long>> counts = IntStream.range(0, work.count())
                .mapToObj(thread -> CompletableFuture.supplyAsync(
                        () -> repeat(call, expected, start + duration.toNanos(), thread == 0 ? latencies : null),
                        threads))
                .toList();
        long total = counts.stream().mapToLong(CompletableFuture::join).sum();
        threads.shutdown();
        return Sample.of(latencies, total, start);
    }

    private static long repeat(
            Function<byte[], ByteBuffer> call, ByteBuffer expected, long endNanos, @Nullable Latencies latencies) {
        long count = 0;
        for (long before = System.nanoTime(); before - endNanos < 0; count++) {
            Payloads.require(call.apply(REQUEST).mismatch(expected) < 0, count);
            long now = System.nanoTime();
            if (latencies != null) {
                latencies.record(now - before);
            }
            before = now;
        }
        return count;
    }

    private static ExecutorService virtualThreads() {
        try {
            return (ExecutorService)
                    Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        } catch (ReflectiveOperationException e) {
            throw new Failure("Virtual threads need Java 21 or later. Give --java one.");
        }
    }
}
