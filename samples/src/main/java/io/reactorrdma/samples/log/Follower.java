package io.reactorrdma.samples.log;

import io.reactorrdma.Listener;
import io.reactorrdma.Rdma;
import io.reactorrdma.RdmaServer;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.Message;
import io.reactorrdma.memory.Access;
import io.reactorrdma.memory.Region;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import reactor.core.publisher.Mono;

/** Recovers its file and exposes it. All else is the leader's doing, through one-sided operations. */
public final class Follower {
    static final String REGION = "log";

    private final Region log;
    private final Message identity;
    private final Set<Connection> leaders = ConcurrentHashMap.newKeySet();

    private Follower(Region log, Message identity) {
        this.identity = identity;
        this.log = log;
    }

    /** It lives as long as {@code rdma}. */
    public static Listener start(Rdma rdma, Path file, long size, String address) throws IOException {
        Region log = LogFile.open(rdma, file, size);
        LogFile.Contents contents = LogFile.scan(log.asByteBuffer(), record -> {});
        if (contents.whole() != contents.tail()) {
            System.err.println(file + " is damaged after " + contents.count() + " records. The leader will resend.");
            log.putLong(LogFile.TAIL, contents.whole());
            log.persist(LogFile.TAIL, Long.BYTES).block();
        }
        LogFile.name(log, LogFile.COPY_ID);
        Object inode = Files.getAttribute(file, "unix:ino"); // tells a copied file from its original
        Message identity = Message.of(log.getLong(LogFile.COPY_ID) + " " + inode);
        return RdmaServer.create(rdma)
                .handle(new Follower(log, identity)::serve)
                .bindNow(address);
    }

    /** A leader that reconnects must not be overtaken by the writes of its last connection. */
    private synchronized Mono<Void> serve(Connection leader) {
        List<Connection> earlier = List.copyOf(leaders);
        earlier.forEach(Connection::dispose);
        leaders.add(leader);
        leader.onDispose().subscribe(null, null, () -> leaders.remove(leader));
        return Mono.when(earlier.stream().map(Connection::onDispose).toList())
                .then(leader.send(identity))
                .then(leader.expose(REGION, log, Access.READ, Access.WRITE))
                .then(leader.onDispose());
    }
}
