package io.reactorrdma.bench.worker;

import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.ServerChannel;
import io.netty.channel.epoll.EpollDomainSocketChannel;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerDomainSocketChannel;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.unix.DomainSocketAddress;
import io.reactorrdma.Rdma;
import io.reactorrdma.endpoint.Address;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.netty.RdmaChannel;
import io.reactorrdma.netty.RdmaEventLoopGroup;
import io.reactorrdma.netty.RdmaLoopResources;
import io.reactorrdma.netty.RdmaServerChannel;
import io.reactorrdma.samples.support.Failure;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.UUID;
import java.util.function.BiFunction;
import reactor.netty.resources.LoopResources;

/**
 * All that differs between the runs of one Netty program. Nothing is pinned, and every setting is the default.
 *
 * @param name "rdma", "fallback" for ours on TCP, "epoll" or "unix"
 */
record NettyTransport(String name) {
    private boolean isOurs() {
        return name.equals("rdma") || name.equals("fallback");
    }

    EventLoopGroup newGroup() {
        return isOurs()
                ? RdmaEventLoopGroup.create(Rdma.shared())
                : new MultiThreadIoEventLoopGroup(EpollIoHandler.newFactory());
    }

    LoopResources newResources() {
        return isOurs() ? RdmaLoopResources.create(Rdma.shared()) : LoopResources.create("epoll");
    }

    Class<? extends ServerChannel> serverType() {
        return isOurs()
                ? RdmaServerChannel.class
                : name.equals("unix") ? EpollServerDomainSocketChannel.class : EpollServerSocketChannel.class;
    }

    Class<? extends Channel> clientType() {
        return isOurs()
                ? RdmaChannel.class
                : name.equals("unix") ? EpollDomainSocketChannel.class : EpollSocketChannel.class;
    }

    /** Gives a server that is to be left on TCP a name on shm that no client looks for. */
    <T> T hiding(T server, BiFunction<T, Address, T> option) {
        return name.equals("fallback") ? option.apply(server, Address.parse("shm://" + UUID.randomUUID())) : server;
    }

    /** Takes a port, or "0" for a server's own. */
    SocketAddress address(String port) {
        return name.equals("unix")
                ? new DomainSocketAddress("\0bench-"
                        + (port.equals("0")
                                ? Long.toString(ProcessHandle.current().pid())
                                : port))
                : new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(port));
    }

    static String portOf(SocketAddress bound) {
        return Long.toString(
                bound instanceof InetSocketAddress socket
                        ? socket.getPort()
                        : ProcessHandle.current().pid());
    }

    /** After a run. */
    void checkThatItWasUsed() {
        if (isOurs()) {
            Transport wanted = name.equals("rdma") ? Transport.SHM : Transport.TCP;
            Failure.require(
                    Rdma.shared().status().connections().entrySet().stream()
                            .allMatch(open -> (open.getValue() > 0) == (open.getKey() == wanted)),
                    "The channel is not on " + wanted);
        }
    }
}
