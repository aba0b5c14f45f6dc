BUILD ?= build
USE_FLOAT ?= 0
X_SCALE ?= -8
TENSORS = W1 B1 W2 B2 W3 B3

FORMAT = -DUSE_FLOAT=$(USE_FLOAT) -DX_SCALE=$(X_SCALE) \
  $(foreach T,$(TENSORS),-D$T_BITS=$(or $($T_BITS),16) -D$T_OFFSET=$(or $($T_OFFSET),0))
# Tracking each weight's macro expansion would take most of the compiler's time.
FLAGS = -std=c11 -Wall -ftrack-macro-expansion=0 $(FORMAT)
MODEL = model.c model.h weights.h

all: $(BUILD)/digits.elf $(BUILD)/score

$(BUILD)/digits.elf: firmware.c cortex-m4.ld $(MODEL) | $(BUILD)
	arm-none-eabi-gcc $(FLAGS) -Os -mcpu=cortex-m4 -mthumb -ffreestanding -nostdlib -T cortex-m4.ld \
	  -Wl,-Map=$(BUILD)/digits.map firmware.c model.c -lgcc -o $@

$(BUILD)/score: score.c $(MODEL) | $(BUILD)
	gcc $(FLAGS) score.c model.c -o $@

$(BUILD):
	mkdir -p $@
