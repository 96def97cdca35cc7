// The runtime's entry leaves the stack and the three argument registers as it found them, for the
// routine that it displaced: an entry point takes its exit handler in %rdx.
        .section .text.start, "ax"
        .globl runtime_entry
        .hidden runtime_entry
runtime_entry:
        endbr64
        mov     %rsp, %rcx
        push    %rbp
        mov     %rsp, %rbp
        push    %rdi
        push    %rsi
        push    %rdx
        and     $-16, %rsp
        call    runtime_start
        mov     -8(%rbp), %rdi
        mov     -16(%rbp), %rsi
        mov     -24(%rbp), %rdx
        leave
        test    %rax, %rax
        jz      1f
        notrack jmp *%rax       // An entry point that the kernel starts needs no endbr64.
1:      ret

        .text
        .globl kernel_call
        .hidden kernel_call
kernel_call:
        mov     8(%rsp), %rax
        mov     %rcx, %r10
        syscall
        ret

        .section .note.GNU-stack, "", @progbits
