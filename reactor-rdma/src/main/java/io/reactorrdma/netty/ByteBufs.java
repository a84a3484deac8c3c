package io.reactorrdma.netty;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.reactorrdma.Rdma;
import io.reactorrdma.connection.Message;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import io.reactorrdma.memory.Region;
import java.util.function.Function;
import reactor.core.publisher.Mono;

/**
 * Netty's buffers in the operations of a {@code Connection}.
 *
 * <pre>{@code
 * ByteBufs.withMessage(rdma, buffer, connection::send);
 * ByteBufs.read(remote, offset, buffer, length);
 * }</pre>
 *
 * <p>Each subscription retains the buffer until no device uses it, also after a cancel. Your own reference stays yours:
 * release it at any time after you have subscribed.
 */
@SuppressWarnings("exports") // whoever uses this requires Netty, and nobody else should have to
public final class ByteBufs {
    /** Below this, a copy costs less than making a region. */
    private static final int SHORTEST_WRAPPED = 64 << 10;

    private ByteBufs() {}

    /**
     * Runs {@code use} with a message of the buffer's readable bytes, which must not change while it is retained. The
     * message is valid until that {@code Mono} has ended. The buffer's indexes do not move.
     */
    @CheckReturnValue
    public static <T> Mono<T> withMessage(Rdma rdma, ByteBuf buffer, Function<? super Message, ? extends Mono<T>> use) {
        requireNonNull(use, "use");
        return Mono.defer(() -> {
            if (buffer.readableBytes() < SHORTEST_WRAPPED || !isOneDirectRange(buffer)) {
                return use.apply(Message.wrap(ByteBufUtil.getBytes(buffer)));
            }
            return Mono.using(
                    () -> {
                        Region region = rdma.wrap(buffer.nioBuffer());
                        buffer.retain();
                        return region;
                    },
                    region -> use.apply(Message.of(region)),
                    region -> region.idle().subscribe(null, null, () -> {
                        region.close();
                        buffer.release();
                    }));
        });
    }

    /**
     * Reads {@code length} bytes from {@code offset} to the buffer's writer index, and moves that on if it succeeds.
     * The buffer grows if it must. Leave it alone meanwhile.
     */
    @CheckReturnValue
    public static Mono<Void> read(RemoteRegion region, long offset, ByteBuf target, int length) {
        return Mono.using(
                () -> target.ensureWritable(length).retain(),
                retained -> isOneDirectRange(target)
                        ? region.read(offset, target.nioBuffer(target.writerIndex(), length))
                                .doOnSuccess(nothing -> target.writerIndex(target.writerIndex() + length))
                        : region.read(offset, length)
                                .doOnNext(target::writeBytes)
                                .then(),
                ByteBuf::release);
    }

    /** A composite buffer may give out a copy as its {@code nioBuffer}. */
    private static boolean isOneDirectRange(ByteBuf buffer) {
        return buffer.isDirect() && buffer.nioBufferCount() == 1;
    }
}
