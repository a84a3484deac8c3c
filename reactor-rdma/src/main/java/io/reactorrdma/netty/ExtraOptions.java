package io.reactorrdma.netty;

import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelOption;
import io.netty.channel.socket.nio.NioChannelOption;
import io.reactorrdma.endpoint.Address;
import org.jspecify.annotations.Nullable;

/**
 * The options that Netty's public configurations lack: {@link RdmaChannel#ADDRESS}, and those of the JDK. The NIO
 * channel's own configuration keeps the latter, but cannot be extended.
 */
final class ExtraOptions {
    private final ChannelConfig nio;
    private volatile @Nullable Address address;

    ExtraOptions(ChannelConfig nio) {
        this.nio = nio;
    }

    static boolean has(ChannelOption<?> option) {
        return RdmaChannel.ADDRESS.equals(option) || option instanceof NioChannelOption;
    }

    <T> boolean set(ChannelOption<T> option, T value) {
        if (option instanceof NioChannelOption) {
            return nio.setOption(option, value);
        }
        address = (Address) value;
        return true;
    }

    @SuppressWarnings("unchecked")
    <T> @Nullable T get(ChannelOption<T> option) {
        return option instanceof NioChannelOption ? nio.getOption(option) : (T) address;
    }

    @Nullable
    Address address() {
        return address;
    }
}
