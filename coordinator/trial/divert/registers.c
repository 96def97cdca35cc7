#include "coordinator/trial/divert/registers.h"

#include <elf.h>
#include <linux/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "coordinator/trial/divert/calls.h"

long trace(int request, pid_t thread, uint64_t address, uint64_t data) {
  return syscall(SYS_ptrace, request, thread, address, data);
}

static void write_set(pid_t thread, unsigned set, void *values, size_t size) {
  trace(PTRACE_SETREGSET, thread, set, (uintptr_t) & (struct iovec){values, size});
}

#ifdef __x86_64__
#define ARGUMENTS(r)                                                                               \
  { &(r).rdi, &(r).rsi, &(r).rdx, &(r).r10, &(r).r8, &(r).r9 }
#define NUMBER(r) (r).orig_rax
#define RESULT(r) (r).rax
const uint16_t own_elf_machine = EM_X86_64;

static void set_number(pid_t thread, struct user_regs_struct *values, uint64_t number) {
  (void)thread;
  values->orig_rax = number;
}

static void step_back(struct user_regs_struct *values) {
  values->rip -= 2;
  values->rax = values->orig_rax;
}
#else
#define ARGUMENTS(r)                                                                               \
  { (r).regs, (r).regs + 1, (r).regs + 2, (r).regs + 3, (r).regs + 4, (r).regs + 5 }
#define NUMBER(r) (r).regs[8]
#define RESULT(r) (r).regs[0]
const uint16_t own_elf_machine = EM_AARCH64;

// The kernel has taken the number out of x8 already.
static void set_number(pid_t thread, struct user_regs_struct *values, uint64_t number) {
  (void)values;
  write_set(thread, NT_ARM_SYSTEM_CALL, &(int){(int)number}, sizeof(int));
}

static void step_back(struct user_regs_struct *values) {
  values->pc -= 4;
}
#endif

static void write_all(pid_t thread, struct registers *registers) {
  write_set(thread, NT_PRSTATUS, &registers->values, sizeof registers->values);
}

bool registers_read(pid_t thread, struct registers *registers) {
  struct iovec room = {&registers->values, sizeof registers->values};
  return !trace(PTRACE_GETREGSET, thread, NT_PRSTATUS, (uintptr_t)&room) &&
         room.iov_len == sizeof registers->values;
}

uint64_t registers_call(const struct registers *registers, uint64_t *arguments) {
  const unsigned long long *const places[ARGUMENT_COUNT] = ARGUMENTS(registers->values);
  for (size_t i = 0; i < ARGUMENT_COUNT; i++)
    arguments[i] = *places[i];
  return NUMBER(registers->values);
}

void registers_change_call(pid_t thread, struct registers registers, uint64_t number,
                           const uint64_t *arguments) {
  unsigned long long *const places[ARGUMENT_COUNT] = ARGUMENTS(registers.values);
  for (size_t i = 0; i < ARGUMENT_COUNT; i++)
    *places[i] = arguments[i];
  set_number(thread, &registers.values, number);
  write_all(thread, &registers);
}

void registers_skip_call(pid_t thread, struct registers registers, int64_t result) {
  set_number(thread, &registers.values, UINT64_MAX);
  registers_restore(thread, registers, result);
}

int64_t registers_result(const struct registers *registers) {
  return (int64_t)RESULT(registers->values);
}

void registers_restore(pid_t thread, struct registers before, int64_t result) {
  RESULT(before.values) = (uint64_t)result;
  write_all(thread, &before);
}

void registers_repeat_call(pid_t thread, struct registers before) {
  step_back(&before.values);
  write_all(thread, &before);
}
