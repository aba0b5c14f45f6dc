ENTRY(Reset_Handler)

MEMORY {
  FLASH (rx) : ORIGIN = 0x08000000, LENGTH = flash_length
  RAM (rwx)  : ORIGIN = 0x20000000, LENGTH = flash_length / 4
}

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text .text.* .rodata .rodata.*) } > FLASH
  .bss : ALIGN(4) { bss_start = .; *(.bss .bss.*) . = ALIGN(8); bss_end = .; } > RAM
  .stack (NOLOAD) : { . += 1K; stack_top = .; } > RAM
}
