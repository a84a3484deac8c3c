package io.reactorrdma.samples.netty;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.ServerCalls;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.concurrent.TimeUnit;

/** A gRPC service that knows nothing of its transport. Its messages are text, so that it needs no generated code. */
final class Greeter {
    private static final MethodDescriptor<String, String> GREET = MethodDescriptor.newBuilder(new Text(), new Text())
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("sample.Greeter/Greet")
            .build();

    private Greeter() {}

    static String greeting(String name) {
        return "Hello, " + name;
    }

    static ServerServiceDefinition service() {
        return ServerServiceDefinition.builder("sample.Greeter")
                .addMethod(GREET, ServerCalls.asyncUnaryCall((name, reply) -> {
                    reply.onNext(greeting(name));
                    reply.onCompleted();
                }))
                .build();
    }

    static String greet(Channel channel, String name) {
        return ClientCalls.blockingUnaryCall(
                channel, GREET, CallOptions.DEFAULT.withDeadlineAfter(1, TimeUnit.MINUTES), name);
    }

    private static final class Text implements MethodDescriptor.Marshaller<String> {
        @Override
        public InputStream stream(String text) {
            return new ByteArrayInputStream(text.getBytes(UTF_8));
        }

        @Override
        public String parse(InputStream bytes) {
            try {
                return new String(bytes.readAllBytes(), UTF_8);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }
}
