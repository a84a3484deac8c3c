# shellcheck shell=bash
# Building and launching, for ./run, which sets $root.
: "${root:?}"

maven() {
    (cd "$root" && mvn --batch-mode --no-transfer-progress "$@")
}

java_with() {
    local options
    read -r -a options <<<"${JAVA_OPTS:-}"
    exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" --enable-native-access=ALL-UNNAMED "${options[@]}" "$@"
}

# is_stale STAMP SOURCE... Folders count too: that is how a deleted file shows.
is_stale() {
    [ ! -f "$1" ] || [ ! -d "$root/reactor-rdma/target" ] || [ -n "$(find "${@:2}" -newer "$1" -print -quit)" ]
}

# build STAMP MAVEN_OPTION... Builds unless $sources are older than the stamp.
build() {
    local stamp=$1
    is_stale "$stamp" "${sources[@]}" || return 0
    mkdir -p "$(dirname "$stamp")" "$root/target"
    (
        # A server and a client are often started together.
        flock 9
        is_stale "$stamp" "${sources[@]}" || exit 0
        echo "Building..." >&2
        touch "$stamp.started"
        # A build is over before the optimizing compiler would pay for itself. Without it the JVM
        # shrinks its code cache to 48 MB, which a build can fill.
        export MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m ${MAVEN_OPTS:-}"
        if ! maven package -DskipLint "${@:2}" >"$stamp.log" 2>&1; then
            cat "$stamp.log" >&2
            exit 1
        fi
        mv "$stamp.started" "$stamp"
    ) 9>"$root/target/build.lock"
}

# build_tool MODULE
build_tool() {
    local sources=("$root"/{pom.xml,native} "$root"/{reactor-rdma,samples,"$1"}/{pom.xml,src/main})
    build "$root/$1/target/built" --projects "$1" --also-make -Dmaven.test.skip -Dmaven.javadoc.skip
}

# run_tool MODULE MAIN_CLASS ARGUMENT...
run_tool() {
    local target=$root/$1/target
    java_with -Dreactorrdma.root="$root" -cp "$target/classes:$(cat "$target/classpath")" "${@:2}"
}

build_tests() {
    local module sources=("$root"/{pom.xml,native,it/spring/boot4/pom.xml}
        "$root"/{reactor-rdma,samples,samples/gateway,samples/netty,it,it/bench,it/spring}/{pom.xml,src}
        "$root"/it/netty/{pom.xml,src})
    build "$root/it/target/built" --threads 2 -DskipTests
    # Tests call ./run, which must not build again under them.
    for module in samples samples/gateway samples/netty it/bench; do
        [ "$root/$module/target/built" -nt "$root/it/target/built" ] ||
            touch --reference "$root/it/target/built" "$root/$module/target/built"
    done
}

# run_tests MAIN_CLASS ARGUMENT...
run_tests() {
    mkdir -p "$root/target"
    exec 8>"$root/target/tests.lock"
    if ! flock --nonblock 8; then
        echo "Waiting for another test run in this folder to end..." >&2
        flock 8
    fi
    build_tests
    java_with -XX:TieredStopAtLevel=1 -Dit.root="$root" -Dit.buildSeconds=$SECONDS \
        -cp "$root/it/target/test-classes:$(cat "$root/it/target/test-classpath")" \
        "io.reactorrdma.it.suites.$1" "${@:2}"
}

c_sources() {
    find "$root/native" "$root/it/c" -name '*.[ch]' -print0
}
