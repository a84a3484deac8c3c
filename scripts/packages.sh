# shellcheck shell=bash
# The Debian packages that ./run needs, each with a command or a file that shows it is there.

package_table() {
    cat <<'TABLE'
build default-jdk-headless javac
build maven mvn
build cmake cmake
build make make
build gcc cc
build libc6-dev /usr/include/stdio.h
build libibverbs-dev /usr/include/infiniband/verbs.h
build librdmacm-dev /usr/include/rdma/rdma_cma.h
build libfabric-dev /usr/include/rdma/fabric.h
lint clang-format clang-format
lint clang-tidy clang-tidy
lint shellcheck shellcheck
tests procps kill
tests librpma-dev /usr/include/librpma.h
tests iproute2 rdma
tests netbase /etc/hosts
tests curl curl
tests libwrap0 /usr/share/doc/libwrap0
arm gcc-aarch64-linux-gnu aarch64-linux-gnu-gcc
arm libc6-dev-arm64-cross /usr/aarch64-linux-gnu/include/stdio.h
arm qemu-user qemu-aarch64
dist git git
ssh openssh-client ssh
bench procps kill
bench libucx0 /usr/share/doc/libucx0
guest qemu-system-x86 qemu-system-x86_64
guest busybox-static /usr/share/doc/busybox-static
guest iproute2 rdma
guest cpio cpio
guest libelf1 /usr/share/doc/libelf1
guest kmod depmod
guest xz-utils xz
guest e2fsprogs mkfs.ext4
guest ndctl ndctl
guest rdmacm-utils rping
guest ibverbs-providers /etc/libibverbs.d/rxe.driver
guest ibverbs-utils ibv_devinfo
TABLE
}

is_present() {
    case $1 in
    /*) [ -e "$1" ] ;;
    *) PATH=${JAVA_HOME:+$JAVA_HOME/bin:}$PATH:/usr/sbin:/sbin type -P "$1" >/dev/null ;;
    esac
}

# need_packages GROUP...
need_packages() {
    local group package proof missing=() as_root=()
    while read -r group package proof; do
        if [[ " $* " == *" $group "* ]] && ! is_present "$proof"; then missing+=("$package"); fi
    done < <(package_table)
    [ ${#missing[@]} -gt 0 ] || return 0

    echo "These system packages are missing: ${missing[*]}" >&2
    [ "$(id -u)" -eq 0 ] || as_root=(sudo)
    if ! is_present apt-get || { [ "$(id -u)" -ne 0 ] && ! { is_present sudo && sudo true; }; }; then
        echo "Install them (these are Debian's names), and run this again." >&2
        exit 1
    fi
    "${as_root[@]}" apt-get update -qq >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}
