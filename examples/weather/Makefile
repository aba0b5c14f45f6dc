SDK = ../vendor-sdk/acme-sdk
BUILD = build
CFLAGS = -mcpu=cortex-m4 -mthumb -Os -g -Wall -fno-exceptions -ffunction-sections -fdata-sections -Isrc -I$(SDK)/include
LDFLAGS = -nostartfiles --specs=nano.specs -T $(SDK)/startup/acme32.ld -Wl,--gc-sections,-Map=$(BUILD)/weather.map
SOURCES = src/main.cpp src/drivers/sensors.cpp $(SDK)/startup/startup.c $(sort $(wildcard $(SDK)/src/*.c))

$(BUILD)/weather.elf: $(SOURCES) $(wildcard src/*/*.h) Makefile
	@mkdir -p $(BUILD)
	arm-none-eabi-gcc $(CFLAGS) $(DEFINES) $(SOURCES) $(LDFLAGS) -o $@
