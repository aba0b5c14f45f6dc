#!/bin/sh
# Usage, in a private checkout: zephyr.sh USERS_CLONE BUILD_DIR FOLDER [OPTION of west build]... -- [-DNAME=VALUE]...
#
# The checkout lies outside the user's west workspace. It borrows that workspace if the commit has the same
# manifest. Otherwise it gets one of its own, with the revisions that the commit pins.
set -eu
clone=$1 out=$2 folder=$3 checkout=$(pwd -P)
shift 3

refuse() {
    echo "cannot build here: $1" >&2
    exit 1
}
in_workspace() { (cd "$top" && west "$@"); }
# Prints where the checkout has a path of the user's clone, and fails for any other path.
in_checkout() {
    case $1/ in
        "$clone"/*) printf '%s\n' "$checkout${1#"$clone"}" ;;
        *) return 1 ;;
    esac
}
# Prints the manifest in a folder, with the files beside any others of the user's, since it may import those.
manifests() {
    cat "$1/$manifest_file"
    sed -n '/^ *self:/,$p' "$1/$manifest_file" | grep -q import || return 0
    git -C "$manifest_folder" grep -l '^manifest:' -- '*.yml' '*.yaml' | while read -r file; do
        case $file in
            */*) cat "$1/${file%/*}"/*.y*ml ;;
            *) cat "$1/$file" ;;
        esac 2>/dev/null || true
    done
}
can_borrow_workspace() {
    own_manifest_folder=$(in_checkout "$manifest_folder") && [ -f "$own_manifest_folder/$manifest_file" ] || return 0
    if own_base=$(in_checkout "$base") && [ -f "$own_base/Kconfig.zephyr" ]; then
        return 1 # Zephyr itself is part of the commit
    fi
    [ "$(manifests "$manifest_folder")" = "$(manifests "$own_manifest_folder")" ]
}

borrow_workspace() {
    [ -n "${ZEPHYR_BASE:-}" ] || ZEPHYR_BASE=$base
    export ZEPHYR_BASE
    # `west build` may write to its settings.
    cp "${WEST_CONFIG_LOCAL:-$top/.west/config}" "$out/west-config"
    export WEST_CONFIG_LOCAL="$out/west-config"
    # Zephyr asks west for its modules, and would get the user's clone in place of this commit.
    if [ -n "${ZEPHYR_MODULES:-}" ] || grep -Eiq '^ *set *\( *ZEPHYR_MODULES\b' "$folder/CMakeLists.txt"; then
        return
    fi
    in_workspace list --format '{abspath}' >"$out/projects"
    ZEPHYR_MODULES=""
    while read -r project; do
        if own=$(in_checkout "$project") && [ -d "$own" ]; then project=$own; fi
        ZEPHYR_MODULES="$ZEPHYR_MODULES$project;"
    done <"$out/projects"
    ZEPHYR_MODULES="$ZEPHYR_MODULES$(dirname "$0")/zephyr-module"
    export ZEPHYR_MODULES
    case $clone/ in
        "$top"/*) export FOOTPRINT_PATH_MAP="$checkout=WEST_TOPDIR${clone#"$top"}" ;;
    esac
}

make_workspace() {
    # The checkout has a parent folder of its own, which is room for one level above it.
    case $top/ in
        "$clone"/*) own_top=$(in_checkout "$top") ;;
        *) own_top=${checkout%/*} ;;
    esac
    mkdir -p "$own_top/.west"
    sed '/^base *=/d' "${WEST_CONFIG_LOCAL:-$top/.west/config}" >"$own_top/.west/config" # zephyr.base is the user's
    unset ZEPHYR_BASE WEST_CONFIG_LOCAL
    cd "$own_top"
    west config --local manifest.path "${own_manifest_folder#"$own_top"/}"
    west update --path-cache "$top" ||
        refuse "this commit's $manifest_file pins projects that are not in $top and cannot be fetched"
    cd "$checkout"
}

command -v west >/dev/null || refuse "west is missing: activate Zephyr's Python environment, or run \`pip install west\`"
top=$(cd "$clone/$folder" 2>/dev/null || cd "$clone" && west topdir 2>/dev/null) ||
    refuse "the repository is in no west workspace: run \`west init -l\` and \`west update\`, or set ZEPHYR_BASE"
manifest=$(in_workspace manifest --path)
manifest_folder=$top/$(in_workspace config manifest.path)
manifest_file=${manifest#"$manifest_folder"/}
base=$(in_workspace config zephyr.base 2>/dev/null) && base=$(cd "$top" && cd "$base" && pwd -P) ||
    base=$(in_workspace list --format '{abspath}' | grep '/zephyr$' | head -n 1)

if can_borrow_workspace; then
    borrow_workspace
else
    make_workspace
fi

# Zephyr finds ccache by itself.
unset CMAKE_C_COMPILER_LAUNCHER CMAKE_CXX_COMPILER_LAUNCHER
status=0
west build --build-dir "$out" "$(cd "$folder" && pwd -P)" "$@" || status=$?
sed -n 's/^set(CMAKE_C_COMPILER "\(.*\)")$/\1/p' "$out"/CMakeFiles/*/CMakeCCompiler.cmake \
    "$out"/*/CMakeFiles/*/CMakeCCompiler.cmake 2>/dev/null | head -n 1 >"$out/footprint-tools"

# Sysbuild names the application's folder after the user's. Put its image where a build without sysbuild has it.
application=$(sed -n 's/^default: *//p' "$out/domains.yaml" 2>/dev/null) || true
for file in zephyr.elf zephyr.map; do
    if [ -n "$application" ] && [ -f "$out/$application/zephyr/$file" ]; then
        mkdir -p "$out/zephyr"
        mv "$out/$application/zephyr/$file" "$out/zephyr/"
    fi
done
exit "$status"
