BOARD ?= host
BUILD ?= build
OPT ?= -Os

CFLAGS += $(OPT) -g -std=c11 -Wall -Werror=implicit-function-declaration -ffunction-sections -fdata-sections -Isrc
LDFLAGS += -Wl,--gc-sections -Wl,-Map=$(BUILD)/sensor.map

ifeq ($(BOARD),cortex-m4)
  CC = arm-none-eabi-gcc
  CFLAGS += -mcpu=cortex-m4 -mthumb
  LDFLAGS += -nostartfiles --specs=nano.specs -T board/cortex-m4.ld
endif

SOURCES = $(sort $(wildcard src/*.c src/monitors/*.c)) board/$(BOARD).c
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o)

$(BUILD)/sensor.elf: $(OBJECTS)
	$(CC) $(CFLAGS) $(OBJECTS) $(LDFLAGS) -o $@

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -c $< -o $@
