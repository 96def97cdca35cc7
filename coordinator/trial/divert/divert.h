// The supervisor's side of a diversion. Like all of the supervisor, it keeps to system calls.
#pragma once

#include "coordinator/trial/divert/routes.h"

struct diverter {
  struct stop stop; // All but its tracee.
  struct tracee *tracees;
  size_t tracee_count;
  bool has_seen_chroot;
};

enum divert_result {
  DIVERTED,
  DIVERT_UNSEEN, // The thread's paths are beyond reach.
  DIVERT_DEBUGGER,
};

// Fails with errno set.
bool diverter_open(struct diverter *diverter);
bool diversion_needs(const struct diversion *diversion, const struct call *call);

// For a thread that has stopped before a call, or after one.
enum divert_result divert_call(struct diverter *diverter, pid_t thread);
void divert_return(struct diverter *diverter, pid_t thread);
// Whether it must stop after its present call.
bool diverter_awaits(const struct diverter *diverter, pid_t thread);
// When it has ended, or become another program.
void diverter_forget(struct diverter *diverter, pid_t thread);
