package io.reactorrdma.bench.worker;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelOption;
import io.netty.channel.DefaultSelectStrategyFactory;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SelectStrategy;
import io.netty.channel.SelectStrategyFactory;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.FixedLengthFrameDecoder;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.reactorrdma.samples.support.Latencies;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.netty.DisposableServer;
import reactor.netty.NettyInbound;
import reactor.netty.NettyOutbound;
import reactor.netty.tcp.TcpClient;
import reactor.netty.tcp.TcpServer;

/** Reactor Netty on epoll and one pinned event loop. It gets frames of a fixed length, and joins none by copying. */
final class ReactorNetty implements Driver {
    private static final int SENDS_PER_CLOCK = 256;

    private final EventLoopGroup loops;
    private final @Nullable Keys keys;
    private @Nullable DisposableServer server;

    /** With keys, it uses the JDK's TLS, and the cipher that the JDK picks for us. */
    ReactorNetty(String setting, int cpu, @Nullable Keys keys) {
        this.keys = keys;
        loops = pinnedLoop(setting, cpu);
    }

    /** The setting "busy" has it spin instead of sleeping. */
    static EventLoopGroup pinnedLoop(String setting, int cpu) {
        SelectStrategyFactory waiting = setting.equals("busy")
                ? () -> (poll, hasTasks) -> hasTasks ? poll.get() : SelectStrategy.BUSY_WAIT
                : DefaultSelectStrategyFactory.INSTANCE;
        EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, EpollIoHandler.newFactory(0, waiting));
        loop.submit(() -> Worker.pin(cpu)).syncUninterruptibly();
        return loop;
    }

    private static SslContext context(SslContextBuilder builder) {
        try {
            return builder.sslProvider(SslProvider.JDK)
                    .protocols("TLSv1.3")
                    .ciphers(List.of("TLS_AES_256_GCM_SHA384"))
                    .build();
        } catch (SSLException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Emits how many there have been, after each message but the last. */
    private static Flux<Long> checked(NettyInbound in, Work work, Checker checker) {
        FixedLengthFrameDecoder frames = new FixedLengthFrameDecoder(work.size());
        frames.setCumulator(
                work.size() > 4096 ? ByteToMessageDecoder.COMPOSITE_CUMULATOR : ByteToMessageDecoder.MERGE_CUMULATOR);
        frames.setDiscardAfterReads(work.size() > 4096 ? 1 : 16);
        return in.withConnection(c -> c.addHandlerLast(frames)).receive().handle((frame, sink) -> {
            if (checker.check(frame, frame.readerIndex(), frame.readableBytes(), ByteBuf::getLongLE)) {
                int at = 0;
                for (ByteBuffer part : frame.nioBuffers()) {
                    checker.checkPart(part, at);
                    at += part.remaining();
                }
            }
            if (checker.hasEnded()) {
                sink.complete();
            } else if (work.kind() == Work.Kind.ROUND_TRIP) {
                sink.next(checker.received());
            }
        });
    }

    /** Sends the payloads with these numbers, and then the last message. */
    private static Mono<Void> send(NettyOutbound out, Flux<Long> numbers, Checker checker, AtomicLong sent) {
        ByteBuf[] payloads = new ByteBuf[64];
        Arrays.setAll(
                payloads,
                i -> Unpooled.unreleasableBuffer(
                        Unpooled.wrappedBuffer(checker.payloads().bytes(i).duplicate())));
        Flux<ByteBuf> messages = numbers.map(number -> {
            sent.setPlain(number + 1);
            return payloads[(int) (number % payloads.length)].duplicate();
        });
        return out.send(messages)
                .send(Mono.fromSupplier(() -> Unpooled.wrappedBuffer(checker.last(sent.getPlain()))))
                .then();
    }

    @Override
    public void serve(Work work, Consumer<String> listening) {
        if (server != null) {
            server.disposeNow();
        }
        TcpServer plain = TcpServer.create();
        server = (keys == null
                        ? plain
                        : plain.secure(spec -> spec.sslContext(context(
                                SslContextBuilder.forServer(requireNonNull(keys).keys())))))
                .host("127.0.0.1")
                .runOn(loops)
                .childOption(ChannelOption.TCP_NODELAY, true)
                .handle((in, out) -> Mono.using(
                        () -> new Checker(work),
                        checker -> send(
                                out, checked(in, work, checker).map(count -> count - 1), checker, new AtomicLong()),
                        Checker::close))
                .bindNow();
        listening.accept(Integer.toString(server.port()));
    }

    @Override
    public Sample run(Work work, String port, Duration duration) {
        TcpClient plain = TcpClient.newConnection();
        reactor.netty.Connection c = (keys == null
                        ? plain
                        : plain.secure(spec -> spec.sslContext(context(SslContextBuilder.forClient()
                                .trustManager(requireNonNull(keys).trust())))))
                .host("127.0.0.1")
                .port(Integer.parseInt(port))
                .runOn(loops)
                .option(ChannelOption.TCP_NODELAY, true)
                .connectNow();
        try (Checker checker = new Checker(work)) {
            Latencies latencies = new Latencies();
            AtomicLong sent = new AtomicLong();
            long start = System.nanoTime();
            long end = start + duration.toNanos();
            Flux<Long> replies = checked(c.inbound(), work, checker);
            Mono<Void> all = work.kind() == Work.Kind.ROUND_TRIP
                    ? send(c.outbound(), pings(replies, latencies, end), checker, sent)
                    : send(c.outbound(), stream(work, end), checker, sent).and(replies);
            all.subscribeOn(Schedulers.fromExecutor(c.channel().eventLoop())).block();
            return Sample.of(latencies, sent.get(), start);
        } finally {
            c.disposeNow();
        }
    }

    private static Flux<Long> pings(Flux<Long> replies, Latencies latencies, long endNanos) {
        AtomicLong before = new AtomicLong(System.nanoTime());
        return replies.takeWhile(count -> {
                    long now = System.nanoTime();
                    latencies.record(now - before.getPlain());
                    before.setPlain(now);
                    return now - endNanos < 0;
                })
                .startWith(0L);
    }

    private static Flux<Long> stream(Work work, long endNanos) {
        int batch = work.size() > 4096 ? 1 : SENDS_PER_CLOCK;
        return Flux.fromIterable(() -> LongStream.iterate(
                        0,
                        number -> number == 0 || number % batch != 0 || System.nanoTime() - endNanos < 0,
                        number -> number + 1)
                .iterator());
    }
}
