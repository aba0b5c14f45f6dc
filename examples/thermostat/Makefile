CC = arm-none-eabi-gcc
CFLAGS = -mcpu=cortex-m4 -mthumb -O2 -g -Wall -ffunction-sections -fdata-sections
LDFLAGS = -nostartfiles --specs=nano.specs -T board.ld -Wl,--gc-sections -Wl,-Map=build/thermostat.map

OBJECTS = $(patsubst src/%.c,build/%.o,$(sort $(wildcard src/*.c)))

build/thermostat.elf: $(OBJECTS) board.ld
	$(CC) $(CFLAGS) $(OBJECTS) $(LDFLAGS) -o $@

build/%.o: src/%.c src/thermostat.h Makefile
	@mkdir -p build
	$(CC) $(CFLAGS) -c $< -o $@
