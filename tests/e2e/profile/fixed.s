# Code that is the same under every compiler, for profiles that are kept. SHIFT moves it.
        .text
        .fill SHIFT, 1, 0xcc
        .globl main
        .type main, @function
main:   .cfi_startproc
        xor %eax, %eax
        mov $1000, %ecx
1:      test $7, %cl
        jnz 2f
        add %ecx, %eax
2:      dec %ecx
        jnz 1b
        cmp $63000, %eax
        setne %al
        ret
        .cfi_endproc
        .size main, . - main
        .section .note.GNU-stack, "", @progbits
