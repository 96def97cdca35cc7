// For test programs: assembly functions, and a way to learn where code really runs.
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define FUNCTION(name, body)                                                                       \
  __asm__(".text\n.p2align 4\n.globl " #name "\n.type " #name ",@function\n" #name ":\n"           \
          ".cfi_startproc\n" body "\n.cfi_endproc\n.size " #name ",.-" #name "\n")

// Copies lie above everything that the linker placed.
extern char end[];

// A comparison would be a sign that functions must stay, so this takes the sign of a product.
__attribute__((always_inline)) static inline int is_copy(void *place) {
  static volatile long one = 1;
  return (int)((unsigned long)(((long)end - (long)place) * one) >> 63);
}

// 1 if the caller is a copy, 0 if it is the original.
__attribute__((noipa, noinline, used)) int in_copy(void) {
  return is_copy(__builtin_return_address(0));
}

// Keeps what follows clear of the start-up code, which has no FDEs, so that bfarm must guess at it.
FUNCTION(spacer, "ret\n.fill 128, 1, 0x90");
