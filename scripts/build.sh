# shellcheck shell=bash
# Building, linting and launching, for ./run, which sets $root.
: "${root:?}"

stamp=$root/samples/target/built

maven() {
    (cd "$root" && mvn --batch-mode --no-transfer-progress "$@")
}

# Folders count too: that is how a deleted file shows.
is_stale() {
    [ ! -f "$stamp" ] || [ ! -d "$root/reactor-rdma/target" ] || [ -n "$(cd "$root" &&
        find pom.xml native {reactor-rdma,samples}/{pom.xml,src/main} -newer "$stamp" -print -quit)" ]
}

build_if_changed() {
    is_stale || return 0
    mkdir -p "$root/samples/target"
    (
        # A server and a client are often started together.
        flock 9
        is_stale || exit 0
        echo "Building..." >&2
        touch "$stamp.started"
        local log=$root/samples/target/build.log
        if ! maven package --projects samples --also-make -DskipLint -Dmaven.test.skip >"$log" 2>&1; then
            cat "$log" >&2
            exit 1
        fi
        mv "$stamp.started" "$stamp"
    ) 9>"$stamp.lock"
}

run_tool() {
    local options
    read -r -a options <<<"${JAVA_OPTS:-}"
    exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" --enable-native-access=ALL-UNNAMED "${options[@]}" \
        -cp "$root/samples/target/classes:$(cat "$root/samples/target/classpath")" \
        io.reactorrdma.samples.Main "$@"
}

c_sources() {
    find "$root/native" "$root/it/floor" "$root/it/c" -name '*.[ch]' -print0
}

check_c_format() {
    c_sources | xargs -0 clang-format --dry-run --Werror
}

lint_c() {
    local jdk=${JAVA_HOME:-$(dirname "$(dirname "$(readlink -f "$(type -P javac)")")")}
    find "$root/native" -name '*.c' -print0 |
        xargs -0 -n 4 -P "$(nproc)" clang-tidy --quiet --extra-arg=-Wno-ignored-optimization-argument \
            -p "$root/reactor-rdma/target/native" 2>&1 |
        sed '/ warnings\? generated\.$/d'
    clang-tidy --quiet "$root"/it/{floor,c}/*.c -- -std=gnu11 -D_GNU_SOURCE -I"$root/native/include" \
        -isystem "$jdk/include" -isystem "$jdk/include/linux" -DMETHODS=1 2>&1 |
        sed '/ warnings\? generated\.$/d'
}

lint_scripts() {
    (cd "$root" && shellcheck --external-sources run .ci/run scripts/* it/guest/* it/floor/compare it/conda-library)
}
