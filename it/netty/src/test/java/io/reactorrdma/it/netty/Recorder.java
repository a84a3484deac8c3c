package io.reactorrdma.it.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Keeps what one channel has read, and how that ended. */
final class Recorder extends SimpleChannelInboundHandler<ByteBuf> {
    final CompletableFuture<Channel> active = new CompletableFuture<>();
    final CompletableFuture<byte[]> ended = new CompletableFuture<>();
    final Set<String> threads = ConcurrentHashMap.newKeySet();
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    static byte[] pattern(int length) {
        byte[] made = new byte[length];
        new Random(length).nextBytes(made);
        return made;
    }

    int count() {
        return bytes.size();
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        active.complete(context.channel());
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, ByteBuf read) throws IOException {
        threads.add(Thread.currentThread().getName());
        read.readBytes(bytes, read.readableBytes());
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        ended.completeExceptionally(cause);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        ended.complete(bytes.toByteArray());
    }
}
