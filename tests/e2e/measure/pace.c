// pace HOW: uses a set amount of CPU time, however busy the machine is. It can tell whether it was
// rewritten, and so stands in for an output that is
//   equal, slower, faster
//   broken  it fails
//   stuck   it never ends
//   server  slower, but only in a daemon that outlives the command
//   forks   slower, but only in a child that nobody collects
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline, noipa))

enum {
  SHORT = 10,
  LONG = 100,
  SWAY = 4,
};

extern char etext[];

FUNCTION char *caller(void) {
  return __builtin_return_address(0);
}

FUNCTION int is_rewritten(void) {
  // A comparison would be a sign that this function must stay.
  static volatile long one = 1;
  return ((long)etext - (long)caller()) * one < 0;
}

FUNCTION void work(int milliseconds) {
  while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
    continue;
}

// Returns once the work is done.
FUNCTION int work_elsewhere(int stays) {
  int ends[2];
  char nothing;
  if (!stays)
    signal(SIGCHLD, SIG_IGN);
  if (pipe(ends))
    return 1;
  if (!fork()) {
    setsid();
    work(is_rewritten() ? LONG : SHORT);
    if (stays) {
      close(ends[1]);
      pause();
    }
    _exit(0);
  }
  close(ends[1]);
  if (read(ends[0], &nothing, 1))
    return 1;
  if (!stays)
    wait(NULL); // It fails, but only once the child is gone.
  return 0;
}

int main(int argc, char **argv) {
  const char *how = argv[argc - 1];
  if (!strcmp(how, "server") || !strcmp(how, "forks"))
    return work_elsewhere(!strcmp(how, "server"));
  if (!strcmp(how, "stuck") && is_rewritten())
    pause();
  // Every other run is longer, so that not even a rare chance tells the equal sides apart.
  if (!strcmp(how, "equal") && unlink("sway") && creat("sway", 0666) >= 0)
    work(SHORT + SWAY);
  work(strcmp(how, is_rewritten() ? "slower" : "faster") ? SHORT : LONG);
  return !strcmp(how, "broken") && is_rewritten();
}
