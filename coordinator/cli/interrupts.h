// Turns Ctrl-C, SIGTERM and SIGHUP into a call on an ordinary thread, so that a command can stop in
// good order. A second signal ends the process at once.
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

struct interrupts {
  sigset_t signals;
  pthread_t thread;
  bool watching;
  void (*on_interrupt)(void *context);
  void *context;
  atomic_bool stopping;
  int received; // The first signal, or zero.
};

// Call it before any thread is started, so that all inherit the mask.
void interrupts_block(struct interrupts *interrupts);
void interrupts_watch(struct interrupts *interrupts, void (*on_interrupt)(void *context),
                      void *context);
// After this, `on_interrupt` is not called.
void interrupts_unwatch(struct interrupts *interrupts);
// If a signal came, the process now dies of it, which is how a shell knows to stop a script.
void interrupts_deliver(struct interrupts *interrupts);
