package io.reactorrdma.bench.worker;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.LengthFieldBasedFrameDecoder;
import io.reactorrdma.samples.support.Payloads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import reactor.core.publisher.Flux;
import reactor.netty.tcp.TcpClient;
import reactor.netty.tcp.TcpServer;

/**
 * A Reactor Netty server that takes a list of ranges and gathers them into pooled buffers.
 *
 * @param mapped whether it copies from mappings, which can fault, or else reads the files
 */
record NettyBlocks(boolean mapped) implements Ranges.Store {
    private static final int RANGE_BYTES = 3 * Integer.BYTES;
    private static final int CHUNK = 128 << 10;

    private record Source(FileChannel channel, ByteBuffer mapping) {
        static Source open(Path path) {
            try {
                FileChannel channel = FileChannel.open(path);
                return new Source(channel, channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size()));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    @Override
    public String serve(List<Path> files) {
        List<Source> sources = files.stream().map(Source::open).toList();
        return Integer.toString(TcpServer.create()
                .host("127.0.0.1")
                .doOnConnection(c -> c.addHandlerLast(new LengthFieldBasedFrameDecoder(1 << 24, 0, 4, 0, 4)))
                .handle((in, out) -> in.receive()
                        .asByteArray()
                        .map(ByteBuffer::wrap)
                        .concatMap(request -> out.send(
                                Flux.generate(sink -> {
                                    sink.next(
                                            gather(sources, request, out.alloc().directBuffer(CHUNK)));
                                    if (!request.hasRemaining()) {
                                        sink.complete();
                                    }
                                }),
                                chunk -> true)))
                .bindNow()
                .port());
    }

    private ByteBuf gather(List<Source> sources, ByteBuffer request, ByteBuf chunk) {
        ByteBuffer target = chunk.nioBuffer(0, CHUNK);
        int end = 0;
        while (request.hasRemaining() && end + request.getInt(request.position() + 2 * Integer.BYTES) <= CHUNK) {
            Source source = sources.get(request.getInt());
            int offset = request.getInt();
            int size = request.getInt();
            if (mapped) {
                target.put(/* index= */ end, source.mapping, offset, size);
            } else {
                read(source.channel, offset, target.limit(end + size).position(end));
            }
            end += size;
        }
        return chunk.writerIndex(end);
    }

    private static void read(FileChannel file, int offset, ByteBuffer target) {
        try {
            Payloads.require(target.remaining() == file.read(target, offset), offset);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public BiConsumer<List<Ranges.Range>, ByteBuffer> connect(String port) {
        reactor.netty.Connection connection = TcpClient.newConnection()
                .host("127.0.0.1")
                .port(Integer.parseInt(port))
                .connectNow();
        AtomicReference<ByteBuffer> filling = new AtomicReference<>(ByteBuffer.allocate(0));
        Semaphore full = new Semaphore(0);
        connection.inbound().receive().subscribe(bytes -> {
            ByteBuffer target = requireNonNull(filling.get());
            if (!target.put(bytes.nioBuffer()).hasRemaining()) {
                full.release();
            }
        });
        return (ranges, target) -> {
            ByteBuf request = connection
                    .channel()
                    .alloc()
                    .directBuffer(Integer.BYTES + ranges.size() * RANGE_BYTES)
                    .writeInt(ranges.size() * RANGE_BYTES);
            int total = 0;
            for (Ranges.Range range : ranges) {
                request.writeInt(range.file()).writeInt(range.offset()).writeInt(range.length());
                total += range.length();
            }
            filling.set(target.limit(total));
            connection.channel().writeAndFlush(request).syncUninterruptibly();
            full.acquireUninterruptibly();
        };
    }
}
