package io.reactorrdma.it.cards;

import static io.reactorrdma.it.support.Checks.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.reactorrdma.it.support.Cards;
import io.reactorrdma.it.support.Child;
import io.reactorrdma.it.support.ConnectionFixture;
import io.reactorrdma.it.support.Exchange;
import io.reactorrdma.it.support.Log;
import io.reactorrdma.it.support.Prerequisites;
import io.reactorrdma.it.support.Setup;
import io.reactorrdma.it.support.TestTransport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A short run on the stand-in for each card, which is preloaded into a process of its own. */
class CardsTest {
    private static String exercised;

    @BeforeAll
    static void exerciseAll(@TempDir Path folder) throws IOException {
        Prerequisites.machineWith("Soft-RoCE", Files.exists(Path.of("/sys/class/infiniband/rxe0")));
        exercised = Exercise.run(folder, Cards.ALL);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "broadcom-44 | 14e4 | write, read, write_with_immediate",
                "broadcom-56 | 14e4 | write, read, write_with_immediate, fetch_and_add",
                "e810-39     | 8086 | write, read",
                "erdma-44    | 1ded | write, read, write_with_immediate, fetch_and_add",
                "connectx-39 | 2c9  | write, read, write_with_immediate, fetch_and_add",
                "connectx-44 | 2c9  | write, read, write_with_immediate, fetch_and_add"
            })
    void eachDoesNativelyWhatItCanDoRightAndKeepsAKeyToItsConnection(String card, String code, String operations) {
        String output = exercised.split("as " + card + ":")[1].split("\nas ")[0];
        assertThat(output).contains("[" + operations + "]", "IBV_WC_REM_ACCESS_ERR, with vendor code 0x" + code);
        assertThat(output.lines())
                .contains("timeout 18", "timeout 19")
                .filteredOn("traffic class 104"::equals)
                .hasSize(2);
    }

    @Test
    void withoutWindowsAndPastTheMemlockLimitThePollerStandsInAndSaysSo() {
        List<String> command = new ArrayList<>(Prerequisites.withMemlock(8 << 20));
        command.add("env");
        command.addAll(Cards.environment(Path.of(System.getProperty(Cards.SHIM)), "e810-39"));
        command.addAll(Child.java(
                "-D" + TestTransport.ADDRESS + "=" + TestTransport.freeAddress(), ShortOfMemory.class.getName()));
        Child.Outcome outcome = new Child(new ProcessBuilder(command)).outcome();
        assertThat(outcome.status()).as(outcome.text()).isZero();
        assertThat(outcome.text())
                .contains(
                        "native 1",
                        "supplied 2",
                        "Our poller performs the reads and writes",
                        "copies a region that it cannot register",
                        "ulimit -l");
    }

    @Test
    void unequalMtusAreNamed() {
        List<String> prefix = new ArrayList<>(List.of("env", "CARD_SMALL_MTU=1"));
        prefix.addAll(Cards.environment(Path.of(System.getProperty(Cards.SHIM)), "connectx-44"));
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER);
                Log.Copy log = Log.copy();
                Exchange.Server server = Exchange.serve(prefix, TestTransport.freeAddress())) {
            fixture.keep(await(fixture.client().connect(server.address())));
            assertThat(log.complaints()).contains("The RoCE MTU is 4096 here and 1024 there");
            assertThat(server.process().nextLine()).contains("1024 here and 4096 there");
        }
    }

    @Test
    void aClientConnectsFromTheAddressThatItIsGiven() {
        Prerequisites.machineWith("the guest, and it changes the network", Boolean.getBoolean("it.guest"));
        Prerequisites.prepare("a second address", "ip", "address", "replace", "192.0.2.77/24", "dev", "roce0");
        try (ConnectionFixture fixture = new ConnectionFixture(Setup.ONE_POLLER)) {
            assertThat(fixture.pair(fixture.server(), fixture.client().sourceAddress(" 192.0.2.77 "))
                            .server()
                            .remoteAddress()
                            .host())
                    .isEqualTo("192.0.2.77");
            assertThatThrownBy(() -> fixture.client().sourceAddress("192.0.2.77:1"))
                    .hasMessageContaining("no port");
        }
    }
}
