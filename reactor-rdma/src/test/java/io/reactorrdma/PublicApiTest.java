package io.reactorrdma;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.IOException;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Holds the public API to {@code api.txt}, from which a line may go only when CHANGELOG.md has its upgrade step. */
class PublicApiTest {
    private static final String PACKAGES = "\\b(java\\.[a-z.]+|io\\.reactorrdma\\.|reactor\\.core\\.publisher\\.)";

    private final List<String> api = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS).importPackages("io.reactorrdma").stream()
                    .filter(type -> !type.getPackageName().contains(".internal"))
                    .<Class<?>>map(JavaClass::reflect)
                    .filter(PublicApiTest::isVisible)
                    .flatMap(PublicApiTest::linesOf)
                    .map(line ->
                            line.replaceAll(PACKAGES, "").replaceAll("\\b(public|abstract|default|synchronized) ", ""))
                    .sorted()
                    .toList();

    private static boolean isVisible(Class<?> type) {
        return type == null || (Modifier.isPublic(type.getModifiers()) && isVisible(type.getEnclosingClass()));
    }

    private static Stream<String> linesOf(Class<?> type) {
        Stream<String> parents = Stream.concat(
                        Stream.ofNullable(type.getGenericSuperclass()), Arrays.stream(type.getGenericInterfaces()))
                .filter(parent -> parent != Object.class)
                .map(parent -> "is a " + parent.getTypeName());
        Stream<String> fields = Arrays.stream(type.getDeclaredFields())
                .filter(field -> Modifier.isPublic(field.getModifiers()))
                .map(Field::getName);
        Stream<String> code = Stream.<Executable>concat(
                        Arrays.stream(type.getConstructors()), Arrays.stream(type.getDeclaredMethods()))
                .filter(member -> Modifier.isPublic(member.getModifiers()) && !member.isSynthetic())
                .map(member -> member.toGenericString().replace(type.getName() + ".", ""));
        return Stream.of(Stream.of(type.isInterface() ? "interface" : "class"), parents, fields, code)
                .flatMap(lines -> lines)
                .map(line -> type.getName() + ": " + line);
    }

    @Test
    void isWhatTheListSays() throws IOException {
        Files.write(Path.of("target", "api.txt"), api);
        List<String> released = Files.readAllLines(Path.of("api.txt"));

        assertThat(released.stream().filter(line -> !api.contains(line)))
                .as("gone: put them back, or give CHANGELOG.md the upgrade step and then remove them from api.txt")
                .isEmpty();
        assertThat(api.stream().filter(line -> !released.contains(line)))
                .as("new: hide them, or copy target/api.txt over api.txt")
                .isEmpty();
    }

    @Test
    void namesNoInternalType() {
        assertThat(api).isNotEmpty().noneMatch(line -> line.contains("internal."));
    }
}
