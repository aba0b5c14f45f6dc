#!/bin/sh
# Usage: esp-idf.sh BUILD_DIR [OPTION of idf.py]...
# It builds in the project's build/, as idf.py does, because __FILE__ in a generated source holds that name.
set -eu
out=$1
shift
if [ ! -f "${IDF_PATH:-}/tools/idf.py" ]; then
    echo "cannot build here: IDF_PATH does not lead to ESP-IDF; source its export.sh first" >&2
    exit 1
fi

# idf.py refuses an sdkconfig that was made for another chip. Start from the defaults, as `idf.py set-target` does.
config=${SDKCONFIG:-sdkconfig}
made_for=$(sed -n 's/^CONFIG_IDF_TARGET="\(.*\)".*/\1/p' "$config" 2>/dev/null) || true
if [ -n "$made_for" ] && [ "$made_for" != "${IDF_TARGET:-$made_for}" ]; then
    echo "$config is for $made_for, so the build for $IDF_TARGET starts from the defaults"
    config=$out/sdkconfig
    set -- "$@" "-DSDKCONFIG=$config"
fi

# idf.py takes no Kconfig option as an argument. The last line of sdkconfig beats the others, and the defaults.
for argument; do
    shift
    case $argument in
        -DCONFIG_*) printf '\n%s\n' "${argument#-D}" >>"$config" ;;
        *) set -- "$@" "$argument" ;;
    esac
done

status=0
"${IDF_PYTHON_ENV_PATH:+$IDF_PYTHON_ENV_PATH/bin/}python3" "$IDF_PATH/tools/idf.py" -B build "$@" build || status=$?
sed -n 's/^set(CMAKE_C_COMPILER "\(.*\)")$/\1/p' build/CMakeFiles/*/CMakeCCompiler.cmake >"$out/footprint-tools" 2>/dev/null || true
exit "$status"
