#include "coordinator/cli/interrupts.h"

#include "common/base/numbers.h"

void interrupts_block(struct interrupts *interrupts) {
  static const int numbers[] = {SIGINT, SIGHUP};
  *interrupts = (struct interrupts){0};
  sigemptyset(&interrupts->signals);
  sigaddset(&interrupts->signals, SIGTERM);
  for (size_t i = 0; i < COUNT_OF(numbers); i++) {
    struct sigaction action;
    // One that is ignored, as under nohup, stays so.
    if (!sigaction(numbers[i], NULL, &action) && action.sa_handler != SIG_IGN)
      sigaddset(&interrupts->signals, numbers[i]);
  }
  pthread_sigmask(SIG_BLOCK, &interrupts->signals, NULL);
}

void interrupts_deliver(struct interrupts *interrupts) {
  pthread_sigmask(SIG_UNBLOCK, &interrupts->signals, NULL);
  if (interrupts->received)
    raise(interrupts->received);
}

static void *wait_for_signals(void *argument) {
  struct interrupts *interrupts = argument;
  for (int number = 0; !sigwait(&interrupts->signals, &number) && !interrupts->stopping;) {
    if (interrupts->received)
      interrupts_deliver(interrupts);
    interrupts->received = number;
    interrupts->on_interrupt(interrupts->context);
  }
  return NULL;
}

void interrupts_watch(struct interrupts *interrupts, void (*on_interrupt)(void *context),
                      void *context) {
  interrupts->on_interrupt = on_interrupt;
  interrupts->context = context;
  interrupts->watching = !pthread_create(&interrupts->thread, NULL, wait_for_signals, interrupts);
  if (!interrupts->watching)
    pthread_sigmask(SIG_UNBLOCK, &interrupts->signals, NULL);
}

void interrupts_unwatch(struct interrupts *interrupts) {
  if (!interrupts->watching)
    return;
  interrupts->stopping = true;
  // NOLINTNEXTLINE(bugprone-bad-signal-to-kill-thread,cert-pos44-c): the thread waits for it.
  pthread_kill(interrupts->thread, SIGTERM);
  pthread_join(interrupts->thread, NULL);
  interrupts->watching = false;
}
