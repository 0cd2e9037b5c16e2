# shellcheck shell=bash
# What fnstat needs, and how to get it. Sourced by scripts/demo, scripts/test and .ci/run.
#
# Each entry is DEBIAN_PACKAGE:PROOF, where the proof that it is there is a command, a header, a path
# or a name from the list in is_present. So a tool from elsewhere, such as rustup's rustc, will do.

build_packages=(
    gcc:cc make:make libc6-dev:stdio.h libelf-dev:libelf.h libdw-dev:elfutils/libdw.h
    libzydis-dev:Zydis/Zydis.h libiberty-dev:libiberty/demangle.h libpfm4-dev:perfmon/pfmlib.h
    libyajl-dev:yajl/yajl_parse.h libunistring-dev:unistr.h zlib1g-dev:zlib.h liblzma-dev:lzma.h
    libzstd-dev:zstd.h g++:g++ llvm-19-dev:llvm-demangler
)
page_packages=(nodejs:node npm:npm chromium:chromium fontconfig:fc-list fonts-dejavu-core:a-font)
test_packages=(
    "${build_packages[@]}" libcmocka-dev:cmocka.h libjansson-dev:jansson.h
    gcc:gcc clang:clang lld:ld.lld
    golang-go:go rustc:rustc binutils:objcopy dwz:dwz gdb:gdb linux-perf:perf sqlite3:sqlite3
    lua5.4:lua5.4 util-linux:setpriv mount:mount gcc-multilib:32-bit-libc
    libclang-rt-dev:clang-sanitizers xz-utils:xz pkgconf:pkg-config libpython3-dev:libpython
    libboost-context-dev:/usr/include/boost/context/fiber.hpp
    ministat:ministat libc6-dbg:libc-debug-data man-db:man zsh:zsh fish:fish
    strace:strace musl-tools:musl-gcc libjemalloc-dev:jemalloc/jemalloc.h
    gfortran:gfortran gnat:gnatmake gdc:gdc llvm:llvm-dwp
    bash-completion:/usr/share/bash-completion/bash_completion "${page_packages[@]}"
)
# shellcheck disable=SC2034 # for docs/internals/performance.md; a row that lacks its program is skipped
bench_packages=(
    "${build_packages[@]}" uftrace:uftrace valgrind:valgrind lua5.4:lua5.4 sqlite3:sqlite3 zstd:zstd
    "${page_packages[@]}"
)
# shellcheck disable=SC2034 # for .ci/run
lint_packages=(
    "${test_packages[@]}" clang-format:clang-format clang-tidy:clang-tidy shellcheck:shellcheck
    mandoc:mandoc
)

can_link() {
    local folder status=0
    folder=$(mktemp -d) || return
    echo 'int main(void) { return 0; }' | "$@" -x c -o "$folder/probe" - || status=1
    rm -r "$folder"
    return $status
}

is_present() {
    local compiler
    read -ra compiler <<<"${CC:-cc} ${CPPFLAGS:-}"
    case $1 in
    *.h) "${compiler[@]}" -E -x c -include "$1" /dev/null ;;
    /*) [[ -e $1 ]] ;;
    libc-debug-data) dpkg-query --status libc6-dbg || ! command -v dpkg-query ;;
    32-bit-libc) can_link gcc -m32 -include errno.h ;;
    clang-sanitizers) can_link clang -fsanitize=address,undefined ;;
    llvm-demangler)
        compgen -G "${LLVM_PREFIX:-/usr/lib/llvm-[2-9][0-9]}/lib/libLLVMDemangle.a" ||
            [[ -e /usr/lib/llvm-19/lib/libLLVMDemangle.a ]]
        ;;
    a-font) [[ $(fc-list :spacing=mono) ]] ;;
    libpython) pkg-config --exists python3-embed ;;
    rustc) rustc --version ;; # rustup's stand-in may have no compiler behind it
    *) command -v "$1" ;;
    esac >/dev/null 2>&1
}

# Installs those of the entries that are missing. Where it cannot, it lists them and fails.
install_missing() {
    local entry missing=() as_root=()
    for entry; do
        is_present "${entry#*:}" || missing+=("${entry%%:*}")
    done
    ((${#missing[@]})) || return 0

    echo "Missing packages: ${missing[*]}" >&2
    if ! command -v apt-get >/dev/null; then
        echo "Those are Debian's names. Install this system's equivalents, then try again." >&2
        return 1
    fi
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "As root, run: apt-get install ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    echo "Installing them with ${as_root[*]:+sudo }apt-get." >&2
    # One stale source fails the update, though the others may have all that is needed.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs the page's linters and browser driver in node_modules, unless it is up to date.
install_page_tools() {
    cmp -s package-lock.json node_modules/.installed-lock.json && return 0
    echo "Installing the page's tools with npm." >&2
    npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >/dev/null &&
        cp package-lock.json node_modules/.installed-lock.json
}
