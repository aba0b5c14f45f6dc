#!/bin/sh
# Usage: tools/flash.sh lamp
openocd -f board.cfg -c "program apps/$1/build/$1.elf verify reset exit"
