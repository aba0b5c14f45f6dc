#!/bin/sh
# Usage: cargo.sh BUILD_DIR [OPTION of cargo build]...
# Leaves each program in BUILD_DIR/bin, wherever its target and profile put it.
#
# Link maps come from a wrapper around rustc, which Cargo leaves out of its hashes. RUSTFLAGS would replace the
# project's own flags, and `cargo rustc` would change its features and its symbols' names.
set -eu
out=$1
shift
mkdir -p "$out/bin"
export CARGO_TARGET_DIR="$out/target" CARGO_BUILD_BUILD_DIR="$out/target" FOOTPRINT_OUT="$out"

# Cargo takes only one wrapper. One from a configuration file stays in place, unless it is only a cache.
configures_wrapper() {
    folder=$PWD
    set -- "${CARGO_HOME:-$HOME/.cargo}/config" "${CARGO_HOME:-$HOME/.cargo}/config.toml"
    while :; do
        set -- "$@" "$folder/.cargo/config" "$folder/.cargo/config.toml"
        [ -n "$folder" ] || break
        folder=${folder%/*}
    done
    grep -hs '^[^#]*rustc-wrapper' "$@" | grep -qv sccache
}

export FOOTPRINT_NEXT_WRAPPER="${RUSTC_WRAPPER-${CARGO_BUILD_RUSTC_WRAPPER-}}"
case $FOOTPRINT_NEXT_WRAPPER in *sccache) FOOTPRINT_NEXT_WRAPPER="" ;; esac
if [ -z "$FOOTPRINT_NEXT_WRAPPER" ] && configures_wrapper; then
    echo "Cargo's configuration has a rustc-wrapper, so no link maps are made"
else
    cp "$(dirname "$0")/cargo-rustc.sh" "$out/rustc-wrapper"
    chmod +x "$out/rustc-wrapper"
    export RUSTC_WRAPPER="$out/rustc-wrapper"
fi

# One program that does not link must not stop the others. Before 1.74 the option is unstable.
if cargo build --help | grep -e --keep-going | grep -qv unstable; then
    set -- --keep-going "$@"
fi
status=0
cargo build --message-format=json-render-diagnostics "$@" >"$out/messages" || status=$?
sed -n 's/^{"reason":"compiler-artifact".*"executable":"\([^"]*\)".*/\1/p' "$out/messages" | while read -r program; do
    if [ -e "$out/bin/${program##*/}" ]; then
        echo "error: two programs are called ${program##*/}; build one of them in each target, with \`options\`" >&2
        rm "$out/bin/${program##*/}"
        exit 1
    fi
    cp "$program" "$out/bin/"
done
exit "$status"
