ifndef ACME_SDK
$(error Set ACME_SDK to the SDK's folder)
endif

CFLAGS = -mcpu=cortex-m4 -mthumb -Os -g -Wall -ffunction-sections -fdata-sections -I$(ACME_SDK)/include
LDFLAGS = -nostartfiles --specs=nano.specs -T $(ACME_SDK)/startup/acme32.ld -Wl,--gc-sections,-Map=build/beacon.map
SOURCES = src/main.c $(ACME_SDK)/startup/startup.c $(sort $(wildcard $(ACME_SDK)/src/*.c))

build/beacon.elf: $(SOURCES) $(ACME_SDK)/include/acme.h Makefile
	@mkdir -p build
	arm-none-eabi-gcc $(CFLAGS) $(SOURCES) $(LDFLAGS) -o $@
