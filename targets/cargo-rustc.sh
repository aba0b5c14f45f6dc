#!/bin/sh
# Cargo runs this with rustc's command line; see cargo.sh. For a program, it adds a link map and notes which
# compiler and linker made it. rustc leaves link arguments out of its hashes, so no byte of the program changes.
rustc=$1
[ -z "$FOOTPRINT_NEXT_WRAPPER" ] || set -- "$FOOTPRINT_NEXT_WRAPPER" "$@"
# A build script is no binary of the project, and nor is a probe that it compiles.
if [ -z "${CARGO_BIN_NAME:-}" ]; then
    exec "$@"
fi
map="$FOOTPRINT_OUT/bin/$CARGO_BIN_NAME.map"
output=$(mktemp "$FOOTPRINT_OUT/output.XXXXXX") || exit

# A C compiler takes -Wl,-Map and a linker takes -Map. A wrong guess is refused, and then the other is tried.
first="-Wl,-Map" second="-Map" script=""
for argument; do
    case $argument in
        thumb*-none-* | riscv*-none-* | arm*-none-* | *-unknown-none*) first="-Map" second="-Wl,-Map" ;;
        /* | native=/*) [ -n "$script" ] || [ ! -f "${argument#native=}/memory.x" ] || script=${argument#native=}/memory.x ;;
    esac
done
for option in "$first" "$second" ""; do
    "$@" --print link-args ${option:+"-Clink-arg=$option=$map"} >"$output" 2>"$output.errors"
    status=$?
    if [ "$status" = 0 ] || ! grep -Eiq '(unknown|unrecognized)[a-z -]{1,25}:? [^ ]{0,8}-Map' "$output.errors"; then
        break
    fi
done
cat "$output.errors" >&2

# A build script may have generated the memory layout, which lld's map does not show.
[ -z "$script" ] || cp "$script" "$FOOTPRINT_OUT/memory.x"

# The link command is printed as: NAME="value"... "program" "argument"...
linker=$(grep -o '\(^\| \)"[^"]*"' "$output" | head -n 1 | tr -d '"' | sed 's/^ //')
bundled="$(dirname "$("$rustc" --print target-libdir)")/bin/gcc-ld/ld.lld"
if [ "${linker##*/}" = rust-lld ] || [ "${linker##*/}" = flip-link ] || grep -q 'gcc-ld' "$output"; then
    linker=$bundled
elif [ "$option" = "-Wl,-Map" ]; then
    flavour=$(sed -n 's/.*"-fuse-ld=\([a-z]*\)".*/.\1/p' "$output")
    linker=$("$linker" "-print-prog-name=ld$flavour" 2>/dev/null)
fi
printf '%s\n' "$rustc" "$linker" >"$output.tools" && mv "$output.tools" "$FOOTPRINT_OUT/footprint-tools"
exit "$status"
