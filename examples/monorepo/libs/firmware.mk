# Each application's Makefile sets NAME, CPU and FLASH, and includes this file.
LIBS = ../../libs
CFLAGS = -mcpu=$(CPU) -mthumb -Os -g -Wall -ffunction-sections -fdata-sections -I$(LIBS)
LDFLAGS = -nostdlib -T $(LIBS)/board/board.ld -Wl,--defsym=flash_length=$(FLASH),--gc-sections,-Map=build/$(NAME).map
SOURCES = main.c $(LIBS)/board/board.c $(LIBS)/radio/radio.c

build/$(NAME).elf: $(SOURCES) $(LIBS)/board/board.h $(LIBS)/radio/radio.h
	@mkdir -p build
	arm-none-eabi-gcc $(CFLAGS) $(SOURCES) $(LDFLAGS) -o $@
