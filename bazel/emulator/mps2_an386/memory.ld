/* Arm's MPS2 board with the AN386 image. Its first memory stands in for flash. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  STACK (rw) : ORIGIN = 0x20000000, LENGTH = 4M
  RAM (rw) : ORIGIN = 0x21000000, LENGTH = 16M
}

ENTRY(Reset)

SECTIONS {
  .text : {
    KEEP(*(.vectors))
    *(.text .text.*)
  } > FLASH
  .rodata : { *(.rodata .rodata.* .data.rel.ro .data.rel.ro.*) } > FLASH
  .ARM.extab : { *(.ARM.extab .ARM.extab.*) } > FLASH
  .ARM.exidx : {
    __exidx_start = .;
    *(.ARM.exidx .ARM.exidx.*)
    __exidx_end = .;
  } > FLASH
  .init_array : ALIGN(4) {
    __init_array_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
    KEEP(*(.init_array))
    __init_array_end = .;
  } > FLASH

  .data : {
    __data_start = .;
    *(.data .data.*)
    __data_end = .;
  } > RAM AT > FLASH
  __data_in_flash = LOADADDR(.data);
  .bss (NOLOAD) : {
    __bss_start = .;
    *(.bss .bss.* COMMON)
    . = ALIGN(8);
    __bss_end = .;
  } > RAM

  end = __bss_end;
  __ram_end = ORIGIN(RAM) + LENGTH(RAM);
  __stack_top = ORIGIN(STACK) + LENGTH(STACK);
}
