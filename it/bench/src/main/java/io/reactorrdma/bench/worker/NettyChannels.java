package io.reactorrdma.bench.worker;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.WriteBufferWaterMark;
import io.reactorrdma.netty.RdmaChannel;
import io.reactorrdma.samples.support.Latencies;
import io.reactorrdma.samples.support.Payloads;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An echo and a stream on bare Netty channels. */
@SuppressWarnings("FutureReturnValueIgnored") // a failed write closes the channel, which ends the run
final class NettyChannels implements Driver {
    /** Deep enough for a kernel to be handed many buffers at once. */
    private static final WriteBufferWaterMark WATER_MARK = new WriteBufferWaterMark(256 << 10, 512 << 10);

    private final NettyTransport transport;
    private final EventLoopGroup loops;
    private volatile Work served = new Work(Work.Kind.ROUND_TRIP, 0);
    private @Nullable String port;

    NettyChannels(NettyTransport transport) {
        this.transport = transport;
        loops = transport.newGroup();
    }

    /** Each word holds its own offset. */
    private static ByteBuf payload(int size) {
        ByteBuf bytes = Unpooled.directBuffer(size, size);
        while (bytes.isWritable()) {
            bytes.writeLong(bytes.writerIndex());
        }
        return Unpooled.unreleasableBuffer(bytes);
    }

    @Override
    public void serve(Work work, Consumer<String> listening) {
        served = work;
        if (port == null) {
            ServerBootstrap server = new ServerBootstrap()
                    .group(loops)
                    .channel(transport.serverType())
                    .childHandler(new ChannelInitializer<>() {
                        @Override
                        protected void initChannel(Channel child) {
                            child.pipeline().addLast(served.isStream() ? new Sink(served.size()) : new Echo());
                        }
                    });
            port = NettyTransport.portOf(transport
                    .hiding(server, (it, address) -> it.option(RdmaChannel.ADDRESS, address))
                    .bind(transport.address("0"))
                    .syncUninterruptibly()
                    .channel()
                    .localAddress());
        }
        listening.accept(port);
    }

    @Override
    public Sample run(Work work, String server, Duration duration) {
        Channel channel = new Bootstrap()
                .group(loops)
                .channel(transport.clientType())
                .option(ChannelOption.WRITE_BUFFER_WATER_MARK, WATER_MARK)
                .handler(new ChannelInboundHandlerAdapter())
                .connect(transport.address(server))
                .syncUninterruptibly()
                .channel();
        transport.checkThatItWasUsed();
        try {
            if (work.isStream()) {
                Source source = new Source(payload(work.size()), duration);
                channel.pipeline().addLast(source);
                return source.sample.join();
            }
            RoundTrips trips = new RoundTrips(duration);
            channel.pipeline().addLast(new Pinger(payload(work.size()), trips));
            return trips.await();
        } finally {
            channel.close().syncUninterruptibly();
        }
    }

    private static final class Echo extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object bytes) {
            context.writeAndFlush(bytes, context.voidPromise());
        }
    }

    private static final class Pinger extends SimpleChannelInboundHandler<ByteBuf> {
        private final ByteBuf ping;
        private final RoundTrips trips;

        Pinger(ByteBuf ping, RoundTrips trips) {
            this.ping = ping;
            this.trips = trips;
        }

        @Override
        public void handlerAdded(ChannelHandlerContext context) {
            context.writeAndFlush(ping.duplicate(), context.voidPromise());
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, ByteBuf echo) {
            if (trips.onReply(echo.equals(ping))) {
                handlerAdded(context);
            }
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            trips.onFailure(cause);
        }
    }

    /**
     * Writes while it may, and last a word that no payload has. The run ends when the sink has told how much it got.
     */
    private static final class Source extends SimpleChannelInboundHandler<ByteBuf> {
        final CompletableFuture<Sample> sample = new CompletableFuture<>();
        private final ByteBuf payload;
        private final long startNanos = System.nanoTime();
        private final Duration duration;
        private long sent;
        private boolean hasEnded;

        Source(ByteBuf payload, Duration duration) {
            this.payload = payload;
            this.duration = duration;
        }

        @Override
        public void handlerAdded(ChannelHandlerContext context) {
            while (!hasEnded && context.channel().isWritable()) {
                hasEnded = sent > 0 && System.nanoTime() - startNanos >= duration.toNanos();
                sent += hasEnded ? 0 : 1;
                context.write(hasEnded ? Unpooled.copyLong(-1) : payload.duplicate(), context.voidPromise());
            }
            context.flush();
        }

        @Override
        public void channelWritabilityChanged(ChannelHandlerContext context) {
            if (context.channel().isWritable()) {
                context.executor().execute(() -> handlerAdded(context));
            }
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, ByteBuf count) {
            Payloads.require(count.readLong() == sent * payload.capacity(), sent);
            sample.complete(Sample.of(new Latencies(), sent, startNanos));
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            sample.completeExceptionally(cause);
        }
    }

    /** Compares the last byte of each read. That of the last word is the only one that a word cannot end in. */
    private static final class Sink extends SimpleChannelInboundHandler<ByteBuf> {
        private final ByteBuf payload;
        private long received;

        Sink(int size) {
            payload = payload(size);
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
            received += bytes.readableBytes();
            int offset = (int) ((received - 1) % payload.capacity());
            byte last = bytes.getByte(bytes.writerIndex() - 1);
            if (offset == Long.BYTES - 1 && last == -1) {
                context.writeAndFlush(Unpooled.copyLong(received - Long.BYTES));
            } else if (last != payload.getByte(offset) && !(offset < Long.BYTES && last == -1)) {
                context.writeAndFlush(Unpooled.copyLong(-1));
            }
        }
    }
}
