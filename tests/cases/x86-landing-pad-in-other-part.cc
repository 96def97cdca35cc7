// arch: x86_64
// flags: -fno-pie -no-pie
// must-move: main
// As with clang's split functions, a landing pad lies in the first bytes of another part.
#include <cstdio>

extern "C" {
__attribute__((noipa)) void raise_error() {
  throw 1;
}
long guarded(), part();
}

__asm__(".text\n.type guarded, @function\nguarded: .cfi_startproc\n"
        "  .cfi_personality 3, __gxx_personality_v0\n.cfi_lsda 3, 4f\n"
        "  push %rbx\n.cfi_def_cfa_offset 16\n"
        "1: call raise_error\n"
        "2: ud2\n.cfi_endproc\n.size guarded, . - guarded\n"
        ".type part, @function\npart: .cfi_startproc\n"
        "  xor %eax, %eax\n ret\n"
        "3: .cfi_def_cfa_offset 16\n mov %rax, %rdi\n call __cxa_begin_catch\n"
        "  call __cxa_end_catch\n mov $7, %eax\n pop %rbx\n.cfi_def_cfa_offset 8\n ret\n"
        ".cfi_endproc\n.size part, . - part\n"
        ".pushsection .gcc_except_table, \"a\"\n"
        "4: .byte 3\n.long part\n"         // The base of the pads.
        "  .byte 3\n.uleb128 6f - 5f\n5:\n" // The types.
        "  .byte 1, 4\n.uleb128 1b - guarded, 2b - 1b, 3b - part, 1\n"
        "  .byte 1, 0\n.long 0\n6:\n" // One action, which catches all.
        ".popsection");

long (*volatile pointer)() = part;

int main() {
  long sum = 0;
  for (int i = 0; i < 900; i++)
    sum += pointer();
  std::printf("%ld\n", sum + guarded());
}
