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

unpack_packages() {
    local state=$cache/apt archive
    local options=(-qq -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state"
        -o Debug::NoLocking=1)
    mkdir -p "$state/lists/partial" "$state/archives/partial" "$unpacked"
    apt-get "${options[@]}" update 2>/dev/null || say "the package lists could not be updated"
    apt-get "${options[@]}" install --download-only --no-install-recommends "$@"
    for archive in "$state"/archives/*.deb; do
        dpkg-deb --extract "$archive" "$unpacked"
    done
    relocate_packages
    use_unpacked_packages
}

can_sudo() { sudo -n true || { [[ -t 0 ]] && sudo -v; }; } 2>/dev/null

install_packages() {
    say "installing $*"
    command -v apt-get >/dev/null || { say "there is no apt-get; install them by hand" && exit 1; }
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    if ((EUID != 0)); then
        if ! can_sudo; then
            unpack_packages "$@"
            return
        fi
        as_root=(sudo "${as_root[@]}")
    fi
    "${as_root[@]}" apt-get -qq update || say "the package lists could not be updated"
    "${as_root[@]}" apt-get -qq install --no-install-recommends "$@" >/dev/null
}

has_command() { command -v "$1"; }
has_header() { echo "#include <$1>" | cc -E -; }
has_module() { python3 -c "import $1"; }

# need PACKAGE:TEST:SUBJECT...: installs each package for which has_TEST SUBJECT fails.
need() {
    local entry package test subject missing=()
    for entry; do
        IFS=: read -r package test subject <<<"$entry"
        "has_$test" "$subject" &>/dev/null || missing+=("$package")
    done
    ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}
