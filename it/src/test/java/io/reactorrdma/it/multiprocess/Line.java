package io.reactorrdma.it.multiprocess;

import io.reactorrdma.it.support.Checks;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import reactor.core.scheduler.NonBlocking;
import reactor.core.scheduler.Schedulers;

/**
 * Calls between two processes that behave as calls on one thread. The caller waits, and what is called back meanwhile
 * runs on the caller's thread. So what a subscriber does to its connection is done on that connection's poller.
 */
final class Line {
    private final DataInputStream in;
    private final DataOutputStream out;
    private final UnaryOperator<byte[]> answer;
    private final Map<Long, BlockingQueue<Frame>> waiting = new ConcurrentHashMap<>();
    private final ThreadLocal<Long> strandOfThread = new ThreadLocal<>();
    private final ExecutorService plainThreads = pool(Thread::new);
    private final ExecutorService nonBlockingThreads = pool(NonBlockingThread::new);
    private final AtomicLong lastStrand = new AtomicLong();
    private final long sign;
    private volatile boolean ended;

    private enum Kind {
        CALL,
        NON_BLOCKING_CALL,
        REPLY,
        END
    }

    /** A strand is a chain of nested calls, with one thread in each process. */
    private record Frame(long strand, Kind kind, byte[] bytes) {}

    private static final class NonBlockingThread extends Thread implements NonBlocking {
        NonBlockingThread(Runnable task) {
            super(task);
        }
    }

    /** The two ends take opposite signs, which keeps their strands apart. */
    Line(InputStream in, OutputStream out, long sign, UnaryOperator<byte[]> answer) {
        this.in = new DataInputStream(new BufferedInputStream(in));
        this.out = new DataOutputStream(new BufferedOutputStream(out));
        this.sign = sign;
        this.answer = answer;
    }

    private static ExecutorService pool(ThreadFactory threads) {
        return Executors.newCachedThreadPool(task -> {
            Thread thread = threads.newThread(task);
            thread.setDaemon(true);
            return thread;
        });
    }

    byte[] call(byte[] request) {
        Long strand = strandOfThread.get();
        if (strand != null) {
            return exchange(strand, request);
        }
        long fresh = sign * lastStrand.incrementAndGet();
        return within(fresh, bytes -> exchange(fresh, bytes), request);
    }

    private byte[] within(long strand, UnaryOperator<byte[]> work, byte[] request) {
        strandOfThread.set(strand);
        waiting.put(strand, new LinkedBlockingQueue<>(1));
        try {
            return work.apply(request);
        } finally {
            waiting.remove(strand);
            strandOfThread.remove();
        }
    }

    private byte[] exchange(long strand, byte[] request) {
        write(new Frame(strand, Schedulers.isInNonBlockingThread() ? Kind.NON_BLOCKING_CALL : Kind.CALL, request));
        Frame frame = take(strand);
        for (; frame.kind != Kind.REPLY; frame = take(strand)) {
            write(new Frame(strand, Kind.REPLY, answer.apply(frame.bytes)));
        }
        return frame.bytes;
    }

    private Frame take(long strand) {
        try {
            Frame frame = waiting.get(strand).poll(ended ? 0 : 2 * Checks.TIMEOUT.toSeconds(), TimeUnit.SECONDS);
            if (frame == null || frame.kind == Kind.END) {
                throw new AssertionError(ended ? "The other process has ended" : "The other process did not answer");
            }
            return frame;
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    private synchronized void write(Frame frame) {
        try {
            out.writeLong(frame.strand);
            out.writeByte(frame.kind.ordinal());
            out.writeInt(frame.bytes.length);
            out.write(frame.bytes);
            out.flush();
        } catch (IOException e) {
            throw new UncheckedIOException("The other process has ended", e);
        }
    }

    /** Hands each frame to its thread, until the other process ends or its JVM writes a crash report. */
    void serve() {
        try {
            while (true) {
                dispatch(new Frame(in.readLong(), Kind.values()[in.readByte()], in.readNBytes(in.readInt())));
            }
        } catch (IOException endOfInput) {
            // The usual way to end.
        } finally {
            ended = true;
            waiting.forEach((strand, thread) -> thread.offer(new Frame(strand, Kind.END, new byte[0])));
            plainThreads.shutdown();
            nonBlockingThreads.shutdown();
        }
    }

    private void dispatch(Frame frame) {
        BlockingQueue<Frame> thread = waiting.get(frame.strand);
        if (thread != null) {
            thread.add(frame);
        } else if (frame.kind != Kind.REPLY) {
            (frame.kind == Kind.CALL ? plainThreads : nonBlockingThreads)
                    .execute(() ->
                            write(new Frame(frame.strand, Kind.REPLY, within(frame.strand, answer, frame.bytes))));
        }
    }
}
