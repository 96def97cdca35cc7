# A function for each pass to work on. All take a number in edi and return one in eax. Training
# passes no negative number. Labels that the test asks about are global.
.macro function name
  .text
  .p2align 4
  .globl \name
  .type \name, @function
\name:
  .cfi_startproc
  mov %edi, %eax
  add $1000, %eax
.endm
.macro end name
  .cfi_endproc
  .size \name, . - \name
.endm
.macro label name
  .globl \name
\name:
.endm

# Bytes after start-up code without FDEs must be guessed at.
function spacer
  ret
  .fill 128, 1, 0x90
end spacer

function leaf
  lea 1(%rax,%rax,2), %eax
  ret
end leaf

function detour
  test $15, %edi
  jnz usual
label unusual
  imul $7, %eax
  ret
label usual
  xor $5, %eax
  ret
end detour

# Nine times in sixteen it skips `side`. That edge is the heaviest, but two lighter ones weigh more.
function triangle
  and $15, %edi
  cmp $7, %edi
  jb side
label apex
  .rept 30
  add %edi, %eax
  rol %eax
  .endr
  ret
label side
  imul $7, %eax
  jmp apex
end triangle

function diamond
  test $1, %edi
  jz 1f
  inc %eax
  jmp tail
1:
  dec %eax
label tail
  add %edi, %eax
  ret
end diamond

# Unpadded, the second stretch would start 8 bytes before the end of a line.
function two_stretches
  and $7, %edi
  cmp $3, %edi
  jb second_stretch
  .rept 20
  add %edi, %eax
  .endr
  ret
label second_stretch
  .rept 20
  sub %edi, %eax
  .endr
  ret
end two_stretches

function long_sequel
  test %edi, %edi
  jns 1f
label early_error
  neg %eax
1:
  .rept 200
  add %edi, %eax
  rol %eax
  .endr
  ret
end long_sequel

function short_sequel
  test %edi, %edi
  jns 1f
label late_error
  neg %eax
  xor $77, %eax
1:
  ret
end short_sequel

function padded
label padding
  nopl 0(%rax)
  xor $9, %eax
  ret
end padded

function hopping
  test $1023, %edi
  jz hop
  inc %eax
1:
  xor $3, %eax
  ret
label hop
  jmp 1b
end hopping

function leaving
  test $1023, %edi
  jz 1f
  ret
1:
  jmp framed
end leaving

# Nothing of it can be inlined.
.macro framed_function name, call
function \name
  push %rax
  .cfi_adjust_cfa_offset 8
  \call
  pop %rcx
  .cfi_adjust_cfa_offset -8
  add %ecx, %eax
  ret
end \name
.endm
framed_function framed, "xor $6, %eax"
framed_function calls_leaf, "call leaf"
framed_function seldom_calls_leaf, "call leaf"
framed_function calls_leaf_pointer, "call *leaf_pointer(%rip)"
framed_function calls_library, "call twice@PLT"

function switching
  xor %ecx, %ecx
  test $15, %edi
  cmovz %eax, %ecx
  shr $4, %ecx
  and $3, %ecx
  lea cases(%rip), %rdx
  movslq (%rdx,%rcx,4), %rcx
  add %rdx, %rcx
  jmp *%rcx
.irp number, 0, 1, 2, 3
.Lcase\number:
  add $\number + 1, %eax
  xor %ecx, %ecx
  xor %edx, %edx
  ret
.endr
end switching

.section .rodata
.p2align 2
cases:
  .long .Lcase0 - cases, .Lcase1 - cases, .Lcase2 - cases, .Lcase3 - cases

.data
leaf_pointer:
  .quad leaf

.section .note.GNU-stack, ""
