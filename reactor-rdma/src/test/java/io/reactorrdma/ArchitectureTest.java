package io.reactorrdma;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.methods;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.library.dependencies.SliceAssignment;
import com.tngtech.archunit.library.dependencies.SliceIdentifier;
import com.tngtech.archunit.library.dependencies.SlicesRuleDefinition;
import io.reactorrdma.connection.Connection;
import io.reactorrdma.connection.RemoteRegion;
import io.reactorrdma.endpoint.Endpoint;
import io.reactorrdma.endpoint.Transport;
import io.reactorrdma.internal.annotation.CheckReturnValue;
import io.reactorrdma.internal.jni.Natives;
import io.reactorrdma.internal.loop.Poller;
import io.reactorrdma.internal.transport.ChannelContext;
import java.io.IOException;
import java.io.InputStream;
import java.lang.module.ModuleDescriptor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

class ArchitectureTest {
    private static final String ROOT = "io.reactorrdma";

    /** A package may use only those before it. */
    private static final List<String> ORDER = Stream.of(
                    ".internal.annotation",
                    ".error",
                    ".memory",
                    ".endpoint",
                    ".connection",
                    ".info",
                    ".internal.jni",
                    ".internal.loop",
                    ".internal.memory.durable",
                    ".internal.memory",
                    ".internal.transport",
                    ".internal.transport.tcp",
                    ".internal.transport.tls",
                    ".internal.transport.shm",
                    ".internal.info",
                    ".internal.transport.queuepair",
                    ".internal.bootstrap",
                    ".internal.protocol.codec",
                    ".internal.protocol.flow",
                    ".internal.protocol.message",
                    ".internal.protocol.call",
                    ".internal.protocol.rma",
                    ".internal.protocol",
                    ".internal.reactive",
                    ".internal.stream",
                    ".internal.endpoint",
                    ".internal.metrics",
                    "",
                    ".netty",
                    ".rsocket",
                    ".spring")
            .map(name -> ROOT + name)
            .toList();

    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages(ROOT);

    @Test
    void aPackageUsesOnlyThoseBeforeIt() {
        classes().should().resideInAnyPackage(ORDER.toArray(String[]::new)).check(CLASSES);
        for (int i = 0; i < ORDER.size() - 1; i++) {
            noClasses()
                    .that()
                    .resideInAPackage(ORDER.get(i))
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(ORDER.subList(i + 1, ORDER.size()).toArray(String[]::new))
                    .check(CLASSES);
        }
    }

    @Test
    void theProtocolKnowsNeitherNativeCodeNorReactorNorAnyTransport() {
        noClasses()
                .that()
                .resideInAPackage(ROOT + ".internal.protocol..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        ROOT + ".internal.jni", ROOT + ".internal.transport.*", "reactor..", "org.reactivestreams..")
                .orShould()
                .dependOnClassesThat()
                .belongToAnyOf(Poller.class, Transport.class)
                .check(CLASSES);
    }

    @Test
    void theProtocolAndTheSeamsReadOnlyTheClockOfTheirLoop() {
        noClasses()
                .that()
                .resideInAnyPackage(ROOT + ".internal.protocol..", ROOT + ".internal.transport")
                .should()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .callMethod(System.class, "currentTimeMillis")
                .check(CLASSES);
    }

    /** A class counts as one with those that are nested in it. */
    @Test
    void noClassOfTheInsideDependsOnItselfThroughOthers() {
        SliceAssignment topLevelClasses = new SliceAssignment() {
            @Override
            public SliceIdentifier getIdentifierOf(JavaClass type) {
                return type.getPackageName().contains(".internal") && !type.isArray()
                        ? SliceIdentifier.of(type.getName().split("\\$")[0])
                        : SliceIdentifier.ignore();
            }

            @Override
            public String getDescription() {
                return "internal classes";
            }
        };
        SlicesRuleDefinition.slices()
                .assignedFrom(topLevelClasses)
                .should()
                .beFreeOfCycles()
                .check(CLASSES);
    }

    /** Whatever else changes a part comes in through {@link ChannelContext}, which sees to the progress. */
    @Test
    void inTheProtocolOnlyTheControlQueueAsksForProgress() {
        noClasses()
                .that()
                .resideInAnyPackage(ROOT + ".internal.protocol..", ROOT + ".internal.reactive")
                .and()
                .doNotHaveSimpleName("ControlQueue")
                .should()
                .callMethod(ChannelContext.class, "scheduleProgress")
                .check(CLASSES);
    }

    @Test
    void theAdaptersForRSocketAndSpringUseOnlyThePublicApi() {
        noClasses()
                .that()
                .resideInAnyPackage(ROOT + ".rsocket", ROOT + ".spring")
                .should()
                .dependOnClassesThat(JavaClass.Predicates.resideInAPackage(ROOT + ".internal..")
                        .and(JavaClass.Predicates.resideOutsideOfPackage(ROOT + ".internal.annotation")))
                .check(CLASSES);
    }

    @Test
    void onlyTheAdaptersUseTheOptionalDependencies() {
        noClasses()
                .that()
                .resideOutsideOfPackage(ROOT + ".spring")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.springframework..")
                .check(CLASSES);
        noClasses()
                .that()
                .resideOutsideOfPackages(ROOT + ".netty", ROOT + ".rsocket", ROOT + ".spring")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.rsocket..", "io.netty..", "reactor.netty..")
                .check(CLASSES);
    }

    @Test
    void onlyOneClassHasNativeMethods() {
        methods()
                .that()
                .haveModifier(JavaModifier.NATIVE)
                .should()
                .beDeclaredIn(Natives.class)
                .check(CLASSES);
    }

    @Test
    void theModuleExportsTheApiAndNothingInternal() throws IOException {
        try (InputStream descriptor = Files.newInputStream(Path.of("target", "classes", "module-info.class"))) {
            assertThat(ModuleDescriptor.read(descriptor).exports())
                    .extracting(ModuleDescriptor.Exports::source)
                    .containsExactlyInAnyOrderElementsOf(CLASSES.stream()
                            .map(JavaClass::getPackageName)
                            .filter(name -> !name.contains(".internal"))
                            .collect(Collectors.toSet()));
        }
    }

    @Test
    void aResultThatDoesNothingUnlessItIsUsedSaysSo() {
        methods()
                .that()
                .arePublic()
                .and()
                .areDeclaredInClassesThat()
                .arePublic()
                .and()
                .areDeclaredInClassesThat()
                .resideOutsideOfPackage(ROOT + ".internal..")
                .and()
                .haveRawReturnType(JavaClass.Predicates.belongToAnyOf(
                        Mono.class,
                        Flux.class,
                        RdmaServer.class,
                        RdmaClient.class,
                        Rdma.Builder.class,
                        Connection.Batch.class,
                        RemoteRegion.Batch.class,
                        Endpoint.Batch.class))
                .and()
                .doNotHaveName("customize")
                .should()
                .beAnnotatedWith(CheckReturnValue.class)
                .check(CLASSES);
    }
}
