// The runtime's entry leaves the stack and the three argument registers as it found them, for the
// routine that it displaced: an entry point takes its exit handler in x0.
        .section .text.start, "ax"
        .globl runtime_entry
        .hidden runtime_entry
        .balign 4
runtime_entry:
        hint    #38             // bti jc
        mov     x3, sp
        stp     x29, x30, [sp, #-48]!
        mov     x29, sp
        stp     x0, x1, [sp, #16]
        str     x2, [sp, #32]
        bl      runtime_start
        mov     x16, x0
        ldr     x2, [sp, #32]
        ldp     x0, x1, [sp, #16]
        ldp     x29, x30, [sp], #48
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
