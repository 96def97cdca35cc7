#include "coordinator/files/guard.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>

// A signal handler can be told in no other way.
static _Thread_local volatile sig_atomic_t guarded;

static bool replace_page(void *address) {
  uintptr_t page_size = getauxval(AT_PAGESZ);
  void *page = (char *)address - (uintptr_t)address % page_size;
  return mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page;
}

static void on_bus_error(int number, siginfo_t *information, void *context) {
  (void)context;
  if (guarded && information->si_code == BUS_ADRERR && replace_page(information->si_addr))
    return;
  signal(number, SIG_DFL);
  raise(number);
}

static void install_handler(void) {
  struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
  sigaction(SIGBUS, &action, NULL);
}

void mapping_guard_begin(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, install_handler);
  guarded = true;
}

void mapping_guard_end(void) {
  guarded = false;
}
