NAME = lamp
CPU = cortex-m4
FLASH = 64K
include ../../libs/firmware.mk
