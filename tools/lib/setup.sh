# shellcheck shell=bash
# What tools/build, tools/demo and tools/test share. Source it; it sets $root.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
missing=()

say() {
    echo "$(basename "$0"): $*" >&2
}

has_homebrew() {
    ! command -v apt-get >/dev/null && command -v brew >/dev/null
}

# Homebrew's name for a Debian package, or nothing if macOS has it already.
formula_for() {
    case $1 in
    autoconf | automake | haproxy | kcat | maven | postgresql | shellcheck) echo "$1" ;;
    pkg-config) echo pkgconf ;;
    libevent-dev) echo libevent ;;
    libssl-dev) echo openssl@3 ;;
    libjansson-dev) echo jansson ;;
    libcmocka-dev) echo cmocka ;;
    liblua5.4-dev) echo lua@5.4 ;;
    zlib1g-dev) echo zlib ;;
    libpcap-dev) echo libpcap ;;
    librdkafka-dev) echo librdkafka ;;
    python3) echo python ;;
    default-j*) echo openjdk ;;
    esac
}

# Homebrew keeps these out of the usual paths.
if has_homebrew; then
    kegs=$(brew --prefix)/opt
    export PKG_CONFIG_PATH=$kegs/lua@5.4/lib/pkgconfig:$kegs/openssl@3/lib/pkgconfig:$kegs/zlib/lib/pkgconfig:$kegs/libpcap/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
    PATH=$kegs/openjdk/bin:$PATH
fi

# need PACKAGE COMMAND...: the Debian package is missing unless the command succeeds.
need() {
    local package=$1
    shift
    "$@" >/dev/null 2>&1 || [[ " ${missing[*]-} " == *" $package "* ]] || missing+=("$package")
}

need_program() {
    need "$1" command -v "${2:-$1}"
}

need_package() {
    [[ $(dpkg-query -W -f '${Status}' "$1" 2>/dev/null) == *"ok installed" ]] || missing+=("$1")
}

need_library() {
    local package=$1 name
    shift
    for name in "$@"; do
        pkg-config --exists "$name" 2>/dev/null && return
    done
    # Without pkg-config, the package manager still knows.
    need_package "$package"
}

need_build_tools() {
    need gcc sh -c "echo '#include <stdio.h>' | ${CC:-cc} -E -"
    need libc6-dev sh -c "echo '#include <stdio.h>' | ${CC:-cc} -E -"
    need_program make
    need_program autoconf
    need_program automake
    need_program pkg-config
    need_library libevent-dev libevent
    need_library libssl-dev openssl
    need_library libjansson-dev jansson
    need_library zlib1g-dev zlib
    need_library libpcap-dev libpcap
    need_library librdkafka-dev rdkafka
    need_library liblua5.4-dev lua5.4 lua-5.4 lua54 'lua >= 5.4 lua < 5.5'
}

# java_package jre|jdk: Ubuntu 22.04's default is Java 11, which is too old for Kafka.
java_package() {
    if grep -qs '^VERSION_CODENAME=jammy' /etc/os-release; then
        echo "openjdk-17-$1-headless"
    else
        echo "default-$1-headless"
    fi
}

has_recent_java() {
    PYTHONPATH=$root/tools/launcher python3 -B -c 'import kafka_artifacts; kafka_artifacts.find_java()'
}

need_cluster_tools() {
    need_program python3
    need "$(java_package jre)" has_recent_java
    [[ -n ${KAFKA_HOME:-} ]] || need_program maven mvn
}

can_install() {
    has_homebrew || { ((EUID == 0)) && command -v apt-get >/dev/null; }
}

install_with_homebrew() {
    local package formulae=
    for package in "${missing[@]}"; do
        if [[ $package == gcc || $package == make ]]; then
            say "install a C compiler, with: xcode-select --install"
            exit 2
        fi
        formulae="$formulae $(formula_for "$package")"
    done
    [[ $formulae == *[a-z]* ]] || return 0
    say "installing$formulae"
    # shellcheck disable=SC2086
    quietly brew install $formulae
}

install_missing() {
    [[ -n ${missing[*]-} ]] || return 0
    if has_homebrew; then
        install_with_homebrew
    elif ! command -v apt-get >/dev/null; then
        say "install your system's equivalent of these Debian packages: ${missing[*]}"
        exit 2
    elif ((EUID != 0)); then
        say "some packages are missing. Install them, then run this again:"
        echo "  sudo apt-get update && sudo apt-get install ${missing[*]}" >&2
        exit 2
    else
        say "installing ${missing[*]}"
        quietly apt-get update
        DEBIAN_FRONTEND=noninteractive quietly apt-get install -y --no-install-recommends "${missing[@]}"
    fi
    missing=()
}

# Shows a command's output only if it fails.
quietly() {
    local output
    if ! output=$("$@" 2>&1 </dev/null); then
        echo "$output" >&2
        say "failed: $*"
        exit 1
    fi
}

# build_in DIRECTORY [CONFIGURE_OPTION...]
build_in() {
    local directory=$root/$1
    shift
    say "building ${directory#"$root"/}/kafault"
    [[ -f $root/configure && -f $root/Makefile.in ]] || (cd "$root" && quietly autoreconf --install)
    mkdir -p "$directory"
    [[ -f $directory/Makefile ]] || (cd "$directory" && quietly "$root/configure" "$@")
    quietly make -C "$directory" -j"$(getconf _NPROCESSORS_ONLN)"
}

need_quick_test_tools() {
    need_library libcmocka-dev cmocka
    need_program python3
    need_program openssl
    need python3-venv python3 -c 'import ensurepip, venv'
    # The fake broker reads the schemas in Kafka's client jars, which Maven downloads once.
    compgen -G "${XDG_CACHE_HOME:-$HOME/.cache}/kafault/kafka-clients-*/libs" >/dev/null ||
        need_program maven mvn
}

need_test_tools() {
    need_quick_test_tools
    need_program "$(java_package jdk)" javac
    need_program maven mvn
}

# Debian keeps the server's programs off PATH.
need_postgresql() {
    compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || need_program postgresql initdb
}

need_fuzz_tools() {
    need_program clang
    need libclang-rt-dev sh -c "ls \"\$(clang -print-runtime-dir)\" | grep -q fuzzer"
}

build_fuzzers() {
    build_in build/fuzz --enable-werror --enable-sanitizers --enable-fuzzers CC=clang CFLAGS='-O1 -g'
}

# install_python_packages REQUIREMENTS: does nothing if build/venv has all those lines already.
install_python_packages() {
    local environment=$root/build/venv
    local installed=$environment/requirements.txt
    [[ -f $installed ]] && ! grep -qvxFf "$installed" <<<"$1" && return
    say "installing the tests' Python packages into build/venv"
    quietly python3 -m venv "$environment"
    echo "$1" >"$installed.new"
    quietly "$environment/bin/pip" install --requirement "$installed.new"
    mv "$installed.new" "$installed"
}

make_python_environment() {
    install_python_packages "$(<"$root/tests/requirements.txt")"
}
