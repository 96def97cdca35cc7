/* One piece of code and constants that runs at any address, and its unwind records.
   common/model/index_parameters.h describes the layout. */
ENTRY(index_entry)
SECTIONS {
  .text 0 : {
    *(.text.start)
    *(.text .text.* .rodata .rodata.*)
    . = ALIGN(8);
    index_parameters = .;
  }
  .eh_frame 0x10000 : { *(.eh_frame) }
  .unwanted : { *(.data .data.* .bss .bss.* .got .tdata .tbss) }
  ASSERT(SIZEOF(.unwanted) == 0, "the index must have no variables or stored addresses")
  ASSERT(index_entry == 8, "the entry must lie at INDEX_ENTRY_OFFSET")
  /DISCARD/ : { *(.eh_frame_hdr .sframe .note.* .comment) }
}
