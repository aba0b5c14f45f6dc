# Shared by scripts/demo and scripts/test. Source it from the checkout's root.

# Installs the Debian packages that are missing, or says what to install. Each argument is COMMAND:PACKAGES;
# a COMMAND with a slash is a file that must exist.
require_packages() {
    missing=""
    for need in "$@"; do
        case "$need" in
            /*) [ -e "${need%%:*}" ] && continue ;;
            *) command -v "${need%%:*}" >/dev/null 2>&1 && continue ;;
        esac
        missing="$missing ${need#*:}"
    done
    [ -n "$missing" ] || return 0
    as_root=""
    [ "$(id -u)" = 0 ] || as_root="sudo -n"
    # shellcheck disable=SC2086
    if command -v apt-get >/dev/null 2>&1 && $as_root true 2>/dev/null; then
        echo "Installing$missing" >&2
        $as_root apt-get update -qq &&
            $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null &&
            return 0
    fi
    echo "Some tools are missing. On Debian: sudo apt-get install$missing" >&2
    return 1
}

# Makes .venv and puts it on PATH. The arguments go to pip, whenever they or the project's requirements change.
use_venv() {
    if [ ! -x .venv/bin/pip ]; then
        for python in python3 python3.14 python3.13 python3.12 python3.11 ""; do
            [ -n "$python" ] || { echo "footprint needs Python 3.11 or later." >&2; return 1; }
            "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
        done
        "$python" -c 'import ensurepip' 2>/dev/null || require_packages no-venv-module:python3-venv
        "$python" -m venv .venv
    fi
    stamp=".venv/installed-$({ echo "$*"; cat pyproject.toml requirements-dev.lock; } | cksum | cut -d' ' -f1)"
    if [ ! -e "$stamp" ]; then
        echo "Installing Python packages into .venv" >&2
        .venv/bin/pip install --quiet --constraint requirements-dev.lock "$@"
        touch "$stamp"
    fi
    PATH="$PWD/.venv/bin:$PATH"
    # pip compiles no editable package, and under PYTHONDONTWRITEBYTECODE every run would compile it again.
    python -m compileall -qq footprint || true
}
