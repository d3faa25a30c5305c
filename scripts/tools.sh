# Sourced by the other scripts: where tools go, and how they get there.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$root/.tools

say() { printf '%s\n' "$*" >&2; }
fail() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }

# from_conda NAME WHAT PACKAGE...: installs the packages under .tools/NAME. The marker file tells a
# finished installation from an interrupted one. A finished one may be in use, so it is added to.
from_conda() {
    local prefix=$tools/$1 what=$2 action=install
    shift 2
    say "Downloading $what from conda-forge into $prefix"
    if [ ! -e "$prefix/.installed" ]; then
        rm -rf "$prefix"
        action=create
    fi
    micromamba $action --yes --quiet --root-prefix "$tools/mamba" --prefix "$prefix" \
        --override-channels --channel conda-forge "$@" >&2
    touch "$prefix/.installed"
}

can_apt() { [ "$EUID" = 0 ] && grep -qsx ID=debian /etc/os-release; }

# from_apt WHAT PACKAGE...
from_apt() {
    say "Downloading $1 with apt"
    shift
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@"
}
