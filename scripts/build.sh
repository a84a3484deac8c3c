# shellcheck shell=bash
# Building, linting and launching, for ./run, which sets $root.
: "${root:?}"

maven() {
    (cd "$root" && mvn --batch-mode --no-transfer-progress "$@")
}

# is_stale MODULE. Folders count too: that is how a deleted file shows.
is_stale() {
    local stamp=$root/$1/target/built
    [ ! -f "$stamp" ] || [ ! -d "$root/reactor-rdma/target" ] || [ -n "$(cd "$root" &&
        find pom.xml native {reactor-rdma,samples,"$1"}/{pom.xml,src/main} -newer "$stamp" -print -quit)" ]
}

# build_if_changed MODULE
build_if_changed() {
    local target=$root/$1/target
    is_stale "$1" || return 0
    mkdir -p "$target" "$root/target"
    (
        # A server and a client are often started together.
        flock 9
        is_stale "$1" || exit 0
        echo "Building..." >&2
        touch "$target/started"
        if ! maven package --projects "$1" --also-make -DskipLint -Dmaven.test.skip >"$target/build.log" 2>&1; then
            cat "$target/build.log" >&2
            exit 1
        fi
        mv "$target/started" "$target/built"
    ) 9>"$root/target/build.lock"
}

# run_tool MODULE MAIN_CLASS ARGUMENT...
run_tool() {
    local options target=$root/$1/target
    read -r -a options <<<"${JAVA_OPTS:-}"
    exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" --enable-native-access=ALL-UNNAMED "${options[@]}" \
        -Dreactorrdma.root="$root" -cp "$target/classes:$(cat "$target/classpath")" "${@:2}"
}

c_sources() {
    find "$root/native" "$root/it/c" -name '*.[ch]' -print0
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
    clang-tidy --quiet "$root"/it/c/*.c -- -std=gnu11 -D_GNU_SOURCE -I"$root/native/include" \
        -isystem "$jdk/include" -isystem "$jdk/include/linux" -DMETHODS=1 2>&1 |
        sed '/ warnings\? generated\.$/d'
}

lint_scripts() {
    (cd "$root" && shellcheck --external-sources run .ci/run scripts/* it/guest/* it/conda-package it/sshd)
}
