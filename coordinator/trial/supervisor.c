#include "coordinator/trial/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/base/kernel.h"
#include "common/base/numbers.h"

enum {
  CHANNEL = STDERR_FILENO + 1,
  MILLISECONDS = 1000,
  GRACE_MILLISECONDS = 3000,   // From SIGTERM to SIGKILL.
  GIVE_UP_MILLISECONDS = 6000, // A child that changed its user may be beyond reach.
  REAP_MILLISECONDS = 5,
  CHILD_LIST_SIZE = 16 << 10,
  NOTIFIED_SLOTS = 1024,
  CANNOT_EXECUTE = 127,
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

static bool write_setting(const char *path, const char *text) {
  int descriptor = open(path, O_WRONLY | O_CLOEXEC);
  if (descriptor < 0)
    return false;
  bool written = write(descriptor, text, strlen(text)) > 0;
  close(descriptor);
  return written;
}

// An ordinary user needs a user namespace for the right to mount. It is lost again at exec.
static bool enter_namespace(const struct supervision *supervision) {
  bool entered =
      !unshare(CLONE_NEWNS) ||
      (!unshare(CLONE_NEWUSER | CLONE_NEWNS) && write_setting("/proc/self/setgroups", "deny") &&
       write_setting("/proc/self/uid_map", supervision->user_map) &&
       write_setting("/proc/self/gid_map", supervision->group_map));
  // Otherwise the mounts would spread to the real tree.
  return (entered && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL)) ||
         tell(EVENT_NO_NAMESPACE, errno, 0);
}

static bool bind_one(const struct binding *binding) {
  struct statvfs system;
  if (mount(binding->source, binding->target, NULL, MS_BIND | MS_REC, NULL))
    return false;
  // A user namespace may add restrictions but not lift any. ST_ and MS_ agree on these three.
  return !binding->read_only || (!statvfs(binding->target, &system) &&
                                 !mount(NULL, binding->target, NULL,
                                        MS_REMOUNT | MS_BIND | MS_RDONLY |
                                            (system.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC)),
                                        NULL));
}

static bool bind_all(const binding_vector *bindings) {
  for (size_t i = 0; i < bindings->count; i++)
    if (!bind_one(&bindings->items[i]))
      return tell(EVENT_NO_MOUNT, errno, i);
  return true;
}

static void execute(const struct supervision *supervision, size_t index, int log) {
  const struct sandbox *sandbox = supervision->sandbox;
  sigset_t none;
  sigemptyset(&none);
  for (int number = 1; number < NSIG; number++)
    signal(number, SIG_DFL);
  sigprocmask(SIG_SETMASK, &none, NULL);
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  if ((sandbox->new_root && chroot(sandbox->new_root)) || chdir(sandbox->folder)) {
    tell(EVENT_NO_FOLDER, errno, index);
    return;
  }
  execle("/bin/sh", "sh", "-c", sandbox->commands.items[index], NULL, supervision->environment);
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
  if (process > 0 && WIFSTOPPED(*status)) // Only traced processes are ever seen to stop.
    tracer_resume(tracer, process, *status);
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
static pid_t fork_traced(void) {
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
  if (!child &&
      (read(ends[0], &is_traced, sizeof is_traced) <= 0 || !is_traced || !tracer_install_filter()))
    tell(EVENT_BLIND_SPOT, 0, 0);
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
  if (supervision->sandbox->is_timed)
    return start_timed(supervision, index, log);
  pid_t shell = supervision->sandbox->note_use ? fork_traced() : fork_bare();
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
    if (ended > 0 && WIFSTOPPED(status))
      tracer_resume(tracer, ended, status);
    else if (ended > 0)
      generation_changed = true;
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
  struct tracer tracer = {.observe = pass_on};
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
  bool going = enter_namespace(&supervision) && bind_all(&supervision.sandbox->bindings);
  for (size_t i = 0; going && i < supervision.sandbox->commands.count; i++)
    going = run_command(&supervision, i, child_signals);
  end_descendants(&tracer, child_signals);
  if (supervision.sandbox->is_timed)
    tell_cpu_time(stopwatch);
  _exit(0);
}
