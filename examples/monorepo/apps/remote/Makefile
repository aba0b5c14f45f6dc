NAME = remote
CPU = cortex-m0
FLASH = 16K
include ../../libs/firmware.mk
