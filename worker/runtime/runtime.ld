/* One piece of code and constants that runs at any address, with its parameters last. */
ENTRY(runtime_entry)
SECTIONS {
  .text 0 : {
    *(.text.start)
    *(.text .text.* .rodata .rodata.*)
    . = ALIGN(8);
    runtime_parameters = .;
  }
  .unwanted : { *(.data .data.* .bss .bss.* .got .tdata .tbss) }
  ASSERT(SIZEOF(.unwanted) == 0, "the counting runtime must have no variables or stored addresses")
  /DISCARD/ : { *(.eh_frame .note.* .comment) }
}
