# Calls that are the same under every compiler. SHIFT moves the code and CHANGED alters `work`.
# Each of 400 rounds calls `clamp`, `forward`, `pick` and a pointer to `usual`,
# or to `other` if there is an argument.
        .macro function name
        .p2align 4
        .type \name, @function
\name:  .cfi_startproc
        .endm
        .macro end name
        .cfi_endproc
        .size \name, . - \name
        .endm
        .macro save register
        push \register
        .cfi_adjust_cfa_offset 8
        .endm
        .macro restore register
        pop \register
        .cfi_adjust_cfa_offset -8
        .endm

        .text
        .fill SHIFT, 1, 0xcc
        function usual
        lea 7(%rdi,%rdi,2), %eax
        xor $0x55, %eax
        ret
        end usual

        .fill SHIFT, 1, 0xcc
        function other
        imul $11, %edi, %eax
        add $3, %eax
        ret
        end other

# Mostly branches straight to its return, and seldom needs a frame.
        function clamp
        mov %edi, %eax
        test $7, %bl
        jnz 2f
        add $9, %eax
        test $15, %bl
        jnz 1f
        save %rax
        call other
        restore %rdi
1:      inc %eax
2:      ret
        end clamp

        function forward
        add $1000, %edi
        jmp usual
        end forward

        function pick
        xor %ecx, %ecx
        test $7, %bl
        sete %cl
        cmp $2, %ecx
        ja 3f
        lea 4f(%rip), %rdx
        movslq (%rdx,%rcx,4), %rcx
        add %rdx, %rcx
        jmp *%rcx
1:      lea 5(%rdi), %eax
        ret
2:      lea 6(%rdi,%rdi), %eax
        ret
3:      xor %eax, %eax
        ret
        end pick
        .section .rodata
        .p2align 2
4:      .long 2b - 4b, 1b - 4b, 3b - 4b
        .text

        function work
        save %rbx
        mov $400, %ebx
        mov $1, %eax
1:      mov %eax, %edi
        call clamp
        mov %eax, %edi
        call forward
        mov %eax, %edi
        call pick
        mov %eax, %edi
        .ifdef CHANGED
        not %edi
        .endif
        test %ebx, %ebx
        js 2f
        call *pointer(%rip)     # It ends its block, so it has an edge as well as a target.
2:      dec %ebx
        jnz 1b
        restore %rbx
        ret
        end work

        .globl main
        function main
        save %rbx
        dec %edi
        jz 1f
        lea other(%rip), %rax
        mov %rax, pointer(%rip)
1:      mov $10, %edi           # SIGUSR1, ignored, tells the tracer where to start and stop.
        mov $1, %esi
        call signal@PLT
        mov $10, %edi
        call raise@PLT
        call work
        mov %eax, %ebx
        mov $10, %edi
        call raise@PLT
        lea format(%rip), %rdi
        mov %ebx, %esi
        xor %eax, %eax
        call printf@PLT
        xor %eax, %eax
        restore %rbx
        ret
        end main

        .data
pointer:
        .quad usual
format: .asciz "%u\n"
        .section .note.GNU-stack, "", @progbits
