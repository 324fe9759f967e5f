# shellcheck shell=bash
# System packages for tools/setup: installed where root is to be had, else unpacked in the cache.
unpacked=${cache:?}/packages
multiarch=$(uname -m)-linux-gnu

prepend() { export "$1=$2${!1:+:${!1}}"; }

use_unpacked_packages() {
    [[ -d $unpacked && $PATH != *$unpacked* ]] || return 0
    local usr=$unpacked/usr
    local libraries=$usr/lib/$multiarch:$unpacked/lib/$multiarch:$usr/lib
    prepend PATH "$usr/bin"
    prepend C_INCLUDE_PATH "$usr/include:$usr/include/$multiarch"
    prepend LIBRARY_PATH "$libraries"
    prepend LD_LIBRARY_PATH "$libraries"
    prepend PKG_CONFIG_PATH "$usr/lib/$multiarch/pkgconfig:$usr/share/pkgconfig"
    prepend CMAKE_PREFIX_PATH "$usr"
}

# Does what the packages' own install scripts, and their places under /, would have done.
relocate_packages() {
    local link target
    while read -r link; do
        target=$(realpath -ms "$(dirname "${link#"$unpacked"}")/$(readlink "$link")")
        [[ $(readlink "$link") == /* ]] && target=$(readlink "$link")
        [[ -e $unpacked$target || -L $unpacked$target ]] && target=$unpacked$target
        ln -sfn "$target" "$link"
    done < <(find "$unpacked" -type l \( -xtype l -o -lname '/*' \) ! -lname "$unpacked/*")
    # libc.so and libm.so are linker scripts; without their folders, names are searched for.
    sed -si --follow-symlinks -E "s#(/usr)?/lib/$multiarch/##g" \
        "$unpacked/usr/lib/$multiarch"/lib[cm].so 2>/dev/null || true
    [[ ! -e $unpacked/usr/bin/gcc ]] || ln -sf gcc "$unpacked/usr/bin/cc"
    hash -r
}

can_sudo() { sudo -n true || { [[ -t 0 ]] && sudo -v; }; } 2>/dev/null

# Decides, once, how apt will be run, and updates its lists.
start_apt() {
    [[ -z ${apt_started-} ]] || return 0
    apt_started=yes apt_options=(-qq) as_root=(env DEBIAN_FRONTEND=noninteractive) unpack=
    if ((EUID != 0)) && can_sudo; then
        as_root=(sudo "${as_root[@]}")
    elif ((EUID != 0)); then
        unpack=yes
        apt_options+=(-o "Dir::State::Lists=$cache/apt/lists" -o "Dir::Cache=$cache/apt"
            -o Debug::NoLocking=1)
        mkdir -p "$cache"/apt/{lists,archives}/partial "$unpacked"
    fi
    apt_get update 2>/dev/null || say "the package lists could not be updated"
}

apt_get() { "${as_root[@]}" apt-get "${apt_options[@]}" --no-install-recommends "$@" >/dev/null; }

install_packages() {
    say "installing $*"
    has_command apt-get || { say "there is no apt-get; install them by hand" && exit 1; }
    start_apt
    apt_get install ${unpack:+--download-only} "$@"
    [[ -n $unpack ]] || return 0
    local archive
    for archive in "$cache"/apt/archives/*.deb; do
        dpkg-deb --extract "$archive" "$unpacked"
    done
    relocate_packages
    use_unpacked_packages
}

has_command() { command -v "$1"; } &>/dev/null
has_header() { echo "#include <$1>" | cc -E -; } &>/dev/null
has_aarch64_header() { echo "#include <$1>" | aarch64-linux-gnu-gcc -E -; } &>/dev/null
has_module() { python3 -c "import $1"; } &>/dev/null

# missing PACKAGE:TEST:SUBJECT...: prints each package for which has_TEST SUBJECT fails.
missing() {
    local entry package test subject
    for entry; do
        IFS=: read -r package test subject <<<"$entry"
        "has_$test" "$subject" || echo "$package"
    done
}

need() {
    local packages
    mapfile -t packages < <(missing "$@")
    ((${#packages[@]} == 0)) || install_packages "${packages[@]}"
}

# As need, but goes on without packages that this release of the system does not have.
want() {
    [[ -n $(missing "$@") ]] || return 0
    if has_command apt-get && start_apt && apt_get install --simulate "${@%%:*}" 2>/dev/null; then
        need "$@"
    else
        say "going on without ${*%%:*}, which this system does not offer"
    fi
}
