// System calls that older C libraries have no function for, and older headers no number.
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <sys/types.h>

// Since Linux 5.1, a new call has the same number on all architectures.
enum {
  CALL_IO_URING_SETUP = 425,
  CALL_MOVE_MOUNT = 429,
  CALL_CLOSE_RANGE = 436,
  CALL_OPENAT2 = 437,
  CALL_FACCESSAT2 = 439,
  CALL_FCHMODAT2 = 452,
  CALL_SETXATTRAT = 463,
  CALL_GETXATTRAT = 464,
  CALL_LISTXATTRAT = 465,
  CALL_REMOVEXATTRAT = 466,
#ifdef __x86_64__
  CALL_EXECVEAT = 322,
  CALL_STATX = 332,
#else // The kernel's generic table.
  CALL_EXECVEAT = 281,
  CALL_STATX = 291,
#endif
};

#ifndef F_OFD_SETLK
#define F_OFD_SETLK 37
#define F_OFD_SETLKW 38
#endif

// As fork(), but takes no locks and runs no library's handlers. The child of a process with threads
// must keep to system calls.
pid_t fork_bare(void);
// Closes all descriptors from `first` on. It suits such a child.
void close_from(int first);

// A file in memory that is closed on exec, or -1 and errno.
int memory_file_open(const char *name);
// As copy_file_range().
ssize_t copy_in_kernel(int input, off_t *from, int output, off_t *to, size_t size);
// For up to 256 bytes.
bool random_bytes(void *bytes, size_t size);
// How many processors this thread may run on.
unsigned processor_count(void);
