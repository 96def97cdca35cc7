// The runtime's entry leaves the stack and all argument registers as it found them, for the
// routine that it displaced: an entry point takes its exit handler in %rdx, or is a function.
        .section .text.start, "ax"
        .globl runtime_entry
        .hidden runtime_entry
runtime_entry:
        endbr64
        push    %rbp
        mov     %rsp, %rbp
        push    %rdi
        push    %rsi
        push    %rdx
        push    %rcx
        push    %r8
        push    %r9
        push    %rax
        lea     8(%rbp), %rcx
        and     $-16, %rsp
        call    runtime_start
        mov     %rax, %r11
        mov     -8(%rbp), %rdi
        mov     -16(%rbp), %rsi
        mov     -24(%rbp), %rdx
        mov     -32(%rbp), %rcx
        mov     -40(%rbp), %r8
        mov     -48(%rbp), %r9
        mov     -56(%rbp), %rax
        leave
        test    %r11, %r11
        jz      1f
        notrack jmp *%r11       // An entry point that the kernel starts needs no endbr64.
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
