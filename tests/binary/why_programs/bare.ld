ENTRY(reset)
MEMORY {
  FLASH (rx) : ORIGIN = DEFINED(flash_origin) ? flash_origin : 0x08000000, LENGTH = 1M
  RAM (rwx) : ORIGIN = DEFINED(ram_origin) ? ram_origin : 0x20000000, LENGTH = 128K
}
_estack = ORIGIN(RAM) + LENGTH(RAM);
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.literal .text .literal.* .text.*) } > FLASH
  .rodata : { *(.rodata .rodata.* .srodata*) } > FLASH
  .init_array : { __init_array_start = .; KEEP(*(.init_array* .ctors)) __init_array_end = .; } > FLASH
  .data : {
    _sdata = .; *(.data .data.*) __global_pointer$ = . + 0x400; *(.sdata .sdata.*) . = ALIGN(8); _edata = .;
  } > RAM AT> FLASH
  _sidata = LOADADDR(.data);
  .bss : { _sbss = .; *(.sbss .sbss.* .bss .bss.* COMMON) . = ALIGN(8); _ebss = .; } > RAM
}
