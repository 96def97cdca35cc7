// The runtime's entry leaves the stack and all argument registers as it found them, for the
// routine that it displaced: an entry point takes its exit handler in x0, or is a function.
        .section .text.start, "ax"
        .globl runtime_entry
        .hidden runtime_entry
        .balign 4
runtime_entry:
        hint    #38             // bti jc
        stp     x29, x30, [sp, #-96]!
        mov     x29, sp
        stp     x0, x1, [sp, #16]
        stp     x2, x3, [sp, #32]
        stp     x4, x5, [sp, #48]
        stp     x6, x7, [sp, #64]
        str     x8, [sp, #80]
        add     x3, sp, #96
        bl      runtime_start
        mov     x16, x0
        ldr     x8, [sp, #80]
        ldp     x6, x7, [sp, #64]
        ldp     x4, x5, [sp, #48]
        ldp     x2, x3, [sp, #32]
        ldp     x0, x1, [sp, #16]
        ldp     x29, x30, [sp], #96
        cbz     x16, 2f
        cbz     x0, 1f
        br      x16
        // The kernel passes no exit handler. An entry point that it starts may have no bti, which
        // a return does not ask for.
1:      ret     x16
2:      ret

        .text
        .globl kernel_call
        .hidden kernel_call
        .balign 4
kernel_call:
        mov     x8, x6
        svc     #0
        ret

        .section .note.GNU-stack, "", %progbits
