// The loader calls the entry in place of its own search. That lets advance_search() change the
// arguments, and goes on to the search with all other registers as they were, and no frame left.
// Every transfer is direct, so CET asks for no marker.
        .section .text.start, "ax"
        .globl loader_search, index_entry
        .hidden loader_search, index_entry
loader_search:
        .cfi_startproc
        .byte   0xe9, 0, 0, 0, 0        // A jump, which bfarm aims.
        .balign 8, 0xcc
index_entry:
        .irp register, r11, r10, rax, r9, r8, rcx, rdx, rsi, rdi
        push    %\register
        .cfi_adjust_cfa_offset 8
        .endr
        mov     %rsp, %rdi
        lea     80(%rsp), %rsi
        call    advance_search
        .irp register, rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11
        pop     %\register
        .cfi_adjust_cfa_offset -8
        .endr
        jmp     loader_search
        .cfi_endproc

        .text
        .globl kernel_call
        .hidden kernel_call
kernel_call:
        .cfi_startproc
        mov     8(%rsp), %rax
        mov     %rcx, %r10
        syscall
        ret
        .cfi_endproc

        .section .note.GNU-stack, "", @progbits
