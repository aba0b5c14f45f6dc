#!/bin/sh
# Usage: platformio.sh BUILD_DIR [OPTION of pio run]...
set -eu
export FOOTPRINT_OUT="$1"
shift
# platformio.ini may name folders that outlive the checkout, and a build from those would not be clean.
export PLATFORMIO_BUILD_DIR="$PWD/.pio/build" PLATFORMIO_BUILD_CACHE_DIR="$FOOTPRINT_OUT/cache"
export PLATFORMIO_DISABLE_UPGRADE_CHECK=true
# PlatformIO adds this variable's lines to the project's extra_scripts.
PLATFORMIO_EXTRA_SCRIPTS="${PLATFORMIO_EXTRA_SCRIPTS:-}
post:$(dirname "$0")/platformio-maps.py"
export PLATFORMIO_EXTRA_SCRIPTS
# With no --target, `pio run` would do the environment's `targets`, and those may include an upload.
pio run --target checkprogsize "$@"
