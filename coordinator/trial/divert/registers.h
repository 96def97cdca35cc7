// The registers of a traced thread that has stopped in a system call. This is all that diversion
// knows of the processor that bfarm runs on.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

struct registers {
  struct user_regs_struct values;
};

extern const uint16_t own_elf_machine;

long trace(int request, pid_t thread, uint64_t address, uint64_t data);

// Fails for a 32-bit program too.
bool registers_read(pid_t thread, struct registers *registers);

// Before the call.
uint64_t registers_call(const struct registers *registers, uint64_t *arguments);
void registers_change_call(pid_t thread, struct registers registers, uint64_t number,
                           const uint64_t *arguments);
void registers_skip_call(pid_t thread, struct registers registers, int64_t result);

// After it. Programs rely on a call to keep its arguments' registers.
int64_t registers_result(const struct registers *registers);
void registers_restore(pid_t thread, struct registers before, int64_t result);
void registers_repeat_call(pid_t thread, struct registers before);
