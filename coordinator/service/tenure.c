#include "coordinator/service/tenure.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "coordinator/store/ownership/mark.h"

enum {
  // A service that has just been killed takes a moment to go.
  LOCK_ATTEMPTS = 40,
  LOCK_PAUSE_MICROSECONDS = 50000,
};

static const int crash_signals[] = {SIGSEGV, SIGABRT, SIGILL, SIGFPE};
static const char crash_note[] = "crashed\n";

// For the signal handler.
static int note_file = -1;
static struct sigaction earlier_actions[NSIG];

static void note_crash(int number, siginfo_t *info, void *unused) {
  (void)unused;
  (void)!pwrite(note_file, crash_note, sizeof crash_note - 1, 0);
  // Go on to the core dump. A faulting instruction runs again.
  sigaction(number, &earlier_actions[number], NULL);
  if (info->si_code <= 0)
    raise(number);
}

// Unlike flock(), this kind of lock does not pass to children.
static bool lock_file(int file, struct error *error) {
  struct flock whole = {.l_type = F_WRLCK};
  for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
    if (!fcntl(file, F_SETLK, &whole))
      return true;
    if (errno != EAGAIN && errno != EACCES)
      return fail_errno(error, "cannot lock");
    usleep(LOCK_PAUSE_MICROSECONDS);
  }
  return fail(error, "another service is using this state folder");
}

bool tenure_begin(const char *path, struct tenure *tenure, struct error *error) {
  static const struct mark note_mark = {"a lock", .start = crash_note, .end = crash_note};
  if (!mark_allows(&note_mark, path, error))
    return false;
  tenure->file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
  if (tenure->file < 0)
    return fail_errno(error, "cannot open %s", path);
  if (!lock_file(tenure->file, error)) {
    close(tenure->file);
    return fail_within(error, "%s", path);
  }
  tenure->predecessor_crashed = lseek(tenure->file, 0, SEEK_END) > 0;
  return true;
}

void tenure_watch_for_crashes(const struct tenure *tenure) {
  (void)!ftruncate(tenure->file, 0);
  note_file = tenure->file;
  struct sigaction action = {.sa_sigaction = note_crash, .sa_flags = SA_SIGINFO};
  for (size_t i = 0; i < COUNT_OF(crash_signals); i++)
    sigaction(crash_signals[i], &action, &earlier_actions[crash_signals[i]]);
}

void tenure_end(const struct tenure *tenure) {
  note_file = -1;
  close(tenure->file);
}
