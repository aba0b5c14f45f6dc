#!/bin/sh
# Usage: meson.sh BUILD_DIR JOBS [OPTION of meson setup]...
#
# Link maps are added to the generated link rules, because -Dc_link_args would replace the cross file's flags.
# The flag goes first, so a project that names its own map keeps it.
set -eu
out=$1 jobs=$2 build=footprint-build
shift 2
meson setup --backend=ninja "$@" "$build"

flavour=$(sed -n 's/^C+* linker for the host machine: .* ld\.\(bfd\|gold\|lld\|mold\) .*/\1/p' \
    "$build/meson-logs/meson-log.txt" | head -n 1)
rules='/^rule c\(pp\)\{0,1\}_LINKER\(_RSP\)\{0,1\}$/'
compiler=$(sed -n "$rules{n;s/^ command = \([^ ]*ccache \)\{0,1\}\([^ ]*\) .*/\2/p;}" "$build/build.ninja" | head -n 1)
linker=""
if [ -n "$flavour" ]; then
    sed "$rules{n;s/ \(\$ARGS\|@\$out\.rsp\)/ -Xlinker -Map -Xlinker \$out.map&/;}" "$build/build.ninja" >"$out/rules"
    cat "$out/rules" >"$build/build.ninja"
    [ "$flavour" = bfd ] || linker=$("$compiler" "-print-prog-name=ld.$flavour" || true)
fi
printf '%s\n' "$compiler" "$linker" >"$out/footprint-tools"

ninja -C "$build" -k 0 -j "$jobs"
