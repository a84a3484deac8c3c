package io.reactorrdma.it.durable;

import io.reactorrdma.Rdma;
import io.reactorrdma.samples.log.Follower;
import io.reactorrdma.samples.log.Leader;
import io.reactorrdma.samples.log.LogFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** One life of {@link PowerCutTest}'s guest: it tells what the followers' files hold, and appends until it is cut. */
public final class Cluster {
    static final int FOLLOWERS = 3;
    private static final int SIZE = 8 << 20;
    private static final int MOST_RECORDS = 2000;

    private Cluster() {}

    /** Takes a folder, and the address to listen on; without that, it only tells. */
    public static void main(String[] arguments) throws IOException {
        Path folder = Path.of(arguments[0]);
        for (int i = 0; i < FOLLOWERS; i++) {
            LogFile.Contents contents = Records.verify(folder.resolve("follower-" + i));
            System.out.println("holds " + contents.count() + " " + contents.tail());
        }
        if (arguments.length == 1) {
            return;
        }
        Rdma followers = Rdma.builder().build();
        List<String> addresses = new ArrayList<>();
        for (int i = 0; i < FOLLOWERS; i++) {
            Path file = folder.resolve("follower-" + i);
            addresses.add(Follower.start(followers, file, SIZE, arguments[1])
                    .address()
                    .toString());
        }
        Leader leader = new Leader(Rdma.shared(), folder.resolve("leader"), SIZE, addresses, 2);
        for (long index : Records.append(leader, MOST_RECORDS).toIterable(16)) {
            System.out.println("acknowledged " + (index + 1) + " " + leader.confirmed(0) + " " + leader.confirmed(1)
                    + " " + leader.confirmed(2) + " .");
        }
    }
}
