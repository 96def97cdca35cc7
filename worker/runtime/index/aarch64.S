// The loader calls the entry in place of its own search. That lets advance_search() change the
// arguments, and goes on to the search with all other registers as they were, and no frame left.
// Every transfer is direct, so BTI asks for no marker.
        .section .text.start, "ax"
        .globl loader_search, index_entry
        .hidden loader_search, index_entry
        .balign 8
loader_search:
        .cfi_startproc
        b       .               // bfarm aims it.
        nop
index_entry:
        stp     x29, x30, [sp, #-176]!
        .cfi_def_cfa_offset 176
        .cfi_offset x29, -176
        .cfi_offset x30, -168
        mov     x29, sp
        stp     x0, x1, [sp, #16]
        stp     x2, x3, [sp, #32]
        stp     x4, x5, [sp, #48]
        stp     x6, x7, [sp, #64]
        stp     x8, x9, [sp, #80]
        stp     x10, x11, [sp, #96]
        stp     x12, x13, [sp, #112]
        stp     x14, x15, [sp, #128]
        stp     x16, x17, [sp, #144]
        str     x18, [sp, #160]
        add     x0, sp, #16
        add     x1, sp, #176
        bl      advance_search
        ldr     x18, [sp, #160]
        ldp     x16, x17, [sp, #144]
        ldp     x14, x15, [sp, #128]
        ldp     x12, x13, [sp, #112]
        ldp     x10, x11, [sp, #96]
        ldp     x8, x9, [sp, #80]
        ldp     x6, x7, [sp, #64]
        ldp     x4, x5, [sp, #48]
        ldp     x2, x3, [sp, #32]
        ldp     x0, x1, [sp, #16]
        ldp     x29, x30, [sp], #176
        .cfi_def_cfa_offset 0
        .cfi_restore x29
        .cfi_restore x30
        b       loader_search
        .cfi_endproc

        .text
        .globl kernel_call
        .hidden kernel_call
        .balign 4
kernel_call:
        .cfi_startproc
        mov     x8, x6
        svc     #0
        ret
        .cfi_endproc

        .section .note.GNU-stack, "", %progbits
