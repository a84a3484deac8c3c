package io.reactorrdma.it.support;

import io.reactorrdma.endpoint.Address;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import reactor.core.Disposable;

/** An ordinary TCP proxy on this host, which can also record, cut up, slow down or change what it passes. */
public final class Proxy implements Disposable {
    /** What becomes of the bytes of one read. It may change them in place, and may take its time. */
    public interface Filter {
        void pass(byte[] bytes, boolean toServer);
    }

    private final ServerSocket listener;
    private final Address server;
    private final int longestRead;
    private final Filter filter;
    private final List<Closeable> open = new CopyOnWriteArrayList<>();

    public Proxy(Address server, int longestRead, Filter filter) {
        this.server = server;
        this.longestRead = longestRead;
        this.filter = filter;
        try {
            listener = new ServerSocket(0, 50, InetAddress.getByName(server.host()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        start(this::acceptAll);
    }

    public Proxy(Address server, Filter filter) {
        this(server, 1 << 16, filter);
    }

    /** Returns the server's address with the proxy's port. */
    public Address address() {
        return Address.parse(server.toString().replace(":" + server.port(), ":" + listener.getLocalPort()));
    }

    private void start(Callable<?> body) {
        Thread thread = new Thread(new FutureTask<>(body), "proxy");
        thread.setDaemon(true);
        thread.start();
    }

    private Void acceptAll() throws IOException {
        while (true) {
            Socket client = listener.accept();
            open.add(client);
            Socket onward = new Socket(server.host(), server.port());
            open.add(onward);
            start(() -> pump(client, onward, true));
            start(() -> pump(onward, client, false));
        }
    }

    private Void pump(Socket from, Socket to, boolean toServer) throws IOException {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] buffer = new byte[longestRead];
            for (int count = from.getInputStream().read(buffer);
                    count > 0;
                    count = from.getInputStream().read(buffer)) {
                byte[] bytes = Arrays.copyOf(buffer, count);
                filter.pass(bytes, toServer);
                to.getOutputStream().write(bytes);
            }
        }
        return null;
    }

    @Override
    public void dispose() {
        try (listener) {
            for (Closeable socket : open) {
                socket.close();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
