#include "coordinator/cli/inheritance.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

void fill_standard_descriptors(void) {
  // open() takes the lowest free number. A bare chroot may have no /dev.
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
    if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
      open("/", O_PATH);
}

void ignore_write_signals(void) {
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
}
