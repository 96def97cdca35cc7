#include "coordinator/trial/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/base/kernel.h"
#include "common/base/numbers.h"
#include "coordinator/trial/namespace.h"

enum {
  CHANNEL = STDERR_FILENO + 1,
  MILLISECONDS = 1000,
  GRACE_MILLISECONDS = 3000,   // From SIGTERM to SIGKILL.
  GIVE_UP_MILLISECONDS = 6000, // A child that changed its user may be beyond reach.
  REAP_MILLISECONDS = 5,
  CHILD_LIST_SIZE = 16 << 10,
  NOTIFIED_SLOTS = 1024,
  CANNOT_EXECUTE = 127,
  MOST_SHELL_WORDS = 4,
};

static bool tell(enum supervisor_event event, int value, size_t index) {
  struct supervisor_message message = {event, value, .index = index};
  send(CHANNEL, &message, sizeof message, MSG_NOSIGNAL);
  return event == EVENT_ENDED && !value;
}

static void tell_cpu_time(int stopwatch) {
  struct supervisor_message message = {EVENT_CPU_TIME, .cpu_time = stopwatch_read(stopwatch)};
  send(CHANNEL, &message, sizeof message, MSG_NOSIGNAL);
}

static void pass_on(enum observation found, struct path_use *use) {
  struct supervisor_message message = {.event = EVENT_USE};
  struct iovec pieces[] = {{&message, sizeof message}, {use, sizeof *use}};
  if (found == FOUND_USE)
    sendmsg(CHANNEL, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = COUNT_OF(pieces)},
            MSG_NOSIGNAL);
  else
    tell(found == FOUND_DEBUGGER ? EVENT_DEBUGGER : EVENT_BLIND_SPOT, 0, 0);
}

static bool make_view(const struct supervision *supervision) {
  const struct sandbox *sandbox = supervision->sandbox;
  enum refused_step refused;
  if (sandbox->diversion)
    return tracer_divert(supervision->tracer, sandbox->diversion) ||
           tell(EVENT_NO_PROCESS, errno, 0);
  if (!enter_namespace(supervision->user_map, supervision->group_map, &refused))
    return tell(EVENT_NO_NAMESPACE, errno, refused);
  for (size_t i = 0; i < sandbox->bindings.count; i++)
    if (!make_binding(&sandbox->bindings.items[i], sandbox->scratch))
      return tell(EVENT_NO_MOUNT, errno, i);
  return true;
}

static void run_shell(const struct sandbox *sandbox, const char *command,
                      char *const *environment) {
  const char *words[MOST_SHELL_WORDS + 3] = {"sh"};
  size_t count = min_u64(sandbox->shell.count, MOST_SHELL_WORDS);
  for (size_t i = 0; i < count; i++)
    words[i] = sandbox->shell.items[i];
  words[max_u64(count, 1)] = "-c";
  words[max_u64(count, 1) + 1] = command;
  execve(count ? words[0] : "/bin/sh", (char *const *)words, environment);
}

static void execute(const struct supervision *supervision, size_t index, int log) {
  const struct sandbox *sandbox = supervision->sandbox;
  sigset_t none;
  sigemptyset(&none);
  for (int number = 1; number < NSIG; number++)
    signal(number, SIG_DFL);
  sigprocmask(SIG_SETMASK, &none, NULL);
  setpgid(0, 0);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  if ((sandbox->new_root && chroot(sandbox->new_root)) || chdir(sandbox->folder)) {
    tell(EVENT_NO_FOLDER, errno, index);
    return;
  }
  if (sandbox->account && !account_assume(sandbox->account)) {
    tell(EVENT_NO_ACCOUNT, errno, index);
    return;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL); // A change of user would undo this.
  run_shell(sandbox, sandbox->commands.items[index], supervision->environment);
  tell(EVENT_NO_SHELL, errno, index);
}

static uint64_t now_in_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * MILLISECONDS + (uint64_t)now.tv_nsec / MILLISECONDS / MILLISECONDS;
}

// Also collects the orphans that come to this process. `*is_idle` says that nothing had happened.
static bool has_ended(struct tracer *tracer, pid_t shell, int *status, bool *is_idle) {
  pid_t process = waitpid(-1, status, WNOHANG | __WALL);
  *is_idle = process <= 0;
  if (process > 0)
    tracer_notice(tracer, process, *status);
  return process == shell && !WIFSTOPPED(*status);
}

static bool await_command(const struct supervision *supervision, size_t index, pid_t shell,
                          int signals) {
  const struct sandbox *sandbox = supervision->sandbox;
  uint64_t start = now_in_milliseconds();
  int status = 0;
  for (bool is_idle; !has_ended(supervision->tracer, shell, &status, &is_idle);) {
    struct pollfd events[] = {{.fd = CHANNEL, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
    struct signalfd_siginfo information;
    bool late = sandbox->timeout_seconds &&
                (now_in_milliseconds() - start) / MILLISECONDS >= sandbox->timeout_seconds;
    if (late ||
        (poll(events, COUNT_OF(events), is_idle ? MILLISECONDS : 0) > 0 && events[0].revents)) {
      kill(-shell, SIGTERM);
      return late && tell(EVENT_TIMED_OUT, 0, index);
    }
    if (events[1].revents)
      (void)!read(signals, &information, sizeof information);
  }
  return tell(EVENT_ENDED, status, index);
}

// As fork_bare(). Without a tracer the filter would make calls fail, so the child waits to hear of
// one.
static pid_t fork_traced(const struct diversion *diversion) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC))
    return -1;
  pid_t child = fork_bare();
  int problem = errno;
  char is_traced = 0;
  if (child > 0) {
    is_traced = (char)tracer_attach(child);
    (void)!write(ends[1], &is_traced, sizeof is_traced);
  }
  close(ends[1]);
  bool has_failed = !child && (read(ends[0], &is_traced, sizeof is_traced) <= 0 || !is_traced ||
                               !tracer_install_filter(diversion));
  if (has_failed)
    tell(diversion ? EVENT_NO_TRACER : EVENT_BLIND_SPOT, 0, 0);
  if (has_failed && diversion)
    _exit(CANNOT_EXECUTE);
  close(ends[0]);
  errno = problem;
  return child;
}

// A forked child would spend milliseconds in execve() on undoing its copy of the coordinator's
// memory, and they would count as the command's.
static pid_t start_timed(const struct supervision *supervision, size_t index, int log) {
  // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): the child
  // makes only system calls, and this process has one thread and blocks all signals.
  pid_t shell = vfork();
  if (!shell) {
    execute(supervision, index, log);
    _exit(CANNOT_EXECUTE);
  }
  // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  return shell;
}

static pid_t start_shell(const struct supervision *supervision, size_t index, int log) {
  const struct sandbox *sandbox = supervision->sandbox;
  if (sandbox->is_timed && !sandbox->diversion)
    return start_timed(supervision, index, log);
  pid_t shell =
      sandbox->note_use || sandbox->diversion ? fork_traced(sandbox->diversion) : fork_bare();
  if (!shell) {
    execute(supervision, index, log);
    _exit(CANNOT_EXECUTE);
  }
  return shell;
}

static bool run_command(const struct supervision *supervision, size_t index, int signals) {
  int log = open(supervision->sandbox->logs.items[index],
                 O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_NOFOLLOW | O_CLOEXEC, DEFFILEMODE);
  if (log < 0)
    return tell(EVENT_NO_LOG, errno, index);
  pid_t shell = start_shell(supervision, index, log);
  int problem = errno;
  close(log);
  return shell < 0 ? tell(EVENT_NO_PROCESS, problem, index)
                   : await_command(supervision, index, shell, signals);
}

// A second SIGTERM would disturb a child that is cleaning up after the first.
static bool is_first_notice(pid_t *notified, pid_t child) {
  pid_t *slot = &notified[child % NOTIFIED_SLOTS];
  bool is_first = *slot != child;
  *slot = child;
  return is_first;
}

// Only this process can collect its children, so none of these numbers can have been reused.
static void signal_children(int number, pid_t *notified) {
  char list[CHILD_LIST_SIZE];
  int descriptor = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return;
  ssize_t size = read(descriptor, list, sizeof list);
  close(descriptor);
  pid_t child = 0;
  for (ssize_t i = 0; i < size; i++) {
    if (list[i] == ' ' && child && (number == SIGKILL || is_first_notice(notified, child)))
      kill(child, number);
    child = list[i] == ' ' ? 0 : child * 10 + (list[i] - '0');
  }
}

static void await_child(int signals) {
  struct signalfd_siginfo information;
  if (poll(&(struct pollfd){.fd = signals, .events = POLLIN}, 1, REAP_MILLISECONDS) > 0)
    (void)!read(signals, &information, sizeof information);
}

// As each child dies, its own children become this process's, daemons included.
static void end_descendants(struct tracer *tracer, int signals) {
  uint64_t start = now_in_milliseconds();
  bool generation_changed = true;
  pid_t notified[NOTIFIED_SLOTS] = {0};
  int status = 0;
  for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG | __WALL)) >= 0;) {
    uint64_t waited = now_in_milliseconds() - start;
    if (waited > GIVE_UP_MILLISECONDS)
      return;
    if (ended > 0)
      tracer_notice(tracer, ended, status);
    generation_changed |= ended > 0 && !WIFSTOPPED(status);
    if (ended > 0 && waited <= GRACE_MILLISECONDS)
      continue;
    if (generation_changed || waited > GRACE_MILLISECONDS)
      signal_children(waited > GRACE_MILLISECONDS ? SIGKILL : SIGTERM, notified);
    generation_changed = false;
    await_child(signals);
  }
}

// Holding the coordinator's descriptors would keep its locks, pipes and sockets alive.
static void drop_descriptors(int channel) {
  if (channel != CHANNEL)
    dup3(channel, CHANNEL, O_CLOEXEC);
  close_from(CHANNEL + 1);
  int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  for (int descriptor = STDIN_FILENO; nothing >= 0 && descriptor < CHANNEL; descriptor++)
    dup2(nothing, descriptor);
}

_Noreturn void supervise(struct supervision supervision) {
  struct tracer tracer = {pass_on, .notes_uses = supervision.sandbox->note_use};
  supervision.tracer = &tracer;
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, NULL);
  signal(SIGCHLD, SIG_DFL);
  drop_descriptors(supervision.channel);
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  int child_signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
  int stopwatch = supervision.sandbox->is_timed ? stopwatch_start() : -1;
  bool going = make_view(&supervision);
  if (going)
    tell(EVENT_READY, 0, 0);
  for (size_t i = 0; going && i < supervision.sandbox->commands.count; i++)
    going = run_command(&supervision, i, child_signals);
  end_descendants(&tracer, child_signals);
  if (supervision.sandbox->is_timed)
    tell_cpu_time(stopwatch);
  _exit(0);
}
