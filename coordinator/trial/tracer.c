#include "coordinator/trial/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/ptrace.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/digest.h"
#include "common/base/kernel.h"
#include "common/base/numbers.h"

enum {
  MOST_STEPS = 256, // A jump in a filter spans no more.
  AFTER_CALL = SIGTRAP | 0x80,
  EVENT_SHIFT = 16,
  GET_CALL_INFORMATION = 0x420e, // PTRACE_GET_SYSCALL_INFO, of Linux 5.3.
};

// The start of the kernel's struct ptrace_syscall_info, which older headers lack.
struct call_information {
  uint32_t kind;
  uint32_t architecture;
  uint64_t instruction_pointer;
  uint64_t stack_pointer;
  uint64_t number;
  uint64_t arguments[ARGUMENT_COUNT];
};

bool tracer_attach(pid_t child) {
  return !trace(PTRACE_SEIZE, child, 0,
                PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                    PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL |
                    PTRACE_O_TRACESYSGOOD);
}

// The right to mount includes the right to do this without giving up set-uid.
bool tracer_install_filter(const struct diversion *diversion) {
  struct sock_filter steps[MOST_STEPS] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
  unsigned short count = 1;
  for (const struct call *call = calls; call < calls + call_count; call++)
    if (diversion ? diversion_needs(diversion, call) : call_is_notable(call))
      steps[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call->number, 0, 0);
  for (size_t i = 1; i < count; i++)
    steps[i].jt = (uint8_t)(count - i);
  steps[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  steps[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE);
  const struct sock_fprog filter = {count, steps};
  return !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) ||
         (diversion && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
          !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

// Reads /proc/PROCESS`name`, with the descriptor appended unless it is NO_ARGUMENT.
static bool read_process_link(pid_t process, const char *name, int descriptor, char *target) {
  char link[PATH_MAX];
  if (descriptor < 0)
    path_format(link, "/proc/%d%s", process, name);
  else
    path_format(link, "/proc/%d%s%d", process, name, descriptor);
  ssize_t size = readlink(link, target, PATH_MAX - 1);
  target[size < 0 ? 0 : size] = '\0';
  return size > 0;
}

static enum observation describe_call(const struct call *call, pid_t process,
                                      const uint64_t *arguments, struct path_use *use) {
  if (call->folder == NO_ARGUMENT && call->path == NO_ARGUMENT)
    return call->role == ROLE_DEBUG ? FOUND_DEBUGGER : FOUND_BLIND_SPOT;
  use->uses = call_uses(call, arguments);
  int folder = call->folder == NO_ARGUMENT ? AT_FDCWD : (int)arguments[call->folder];
  // Such a call fails, unless its path is absolute.
  bool lacks_folder = folder < 0 && folder != AT_FDCWD;
  if (call->path != NO_ARGUMENT) {
    // An empty path is for a descriptor, whose opening has been seen.
    if (!arguments[call->path])
      return FOUND_NOTHING;
    if (!peek_text(process, arguments[call->path], use->path))
      return errno == ESRCH || lacks_folder ? FOUND_NOTHING : FOUND_BLIND_SPOT;
    if (!*use->path)
      return FOUND_NOTHING;
  }
  if (*use->path != '/' && lacks_folder)
    return FOUND_NOTHING;
  if (*use->path == '/' ||
      (folder == AT_FDCWD ? read_process_link(process, "/cwd", NO_ARGUMENT, use->folder)
                          : read_process_link(process, "/fd/", folder, use->folder)))
    return FOUND_USE;
  return errno == ENOENT ? FOUND_NOTHING : FOUND_BLIND_SPOT;
}

static bool is_new_use(struct tracer *tracer, const struct path_use *use) {
  uint64_t hash = hash_of(use->root, strlen(use->root), use->uses);
  hash = hash_of(use->path, strlen(use->path), hash_of(use->folder, strlen(use->folder), hash));
  uint64_t *slot = &tracer->remembered[hash % REMEMBERED_USES];
  bool is_new = *slot != hash;
  *slot = hash;
  return is_new;
}

static enum observation complete(struct tracer *tracer, pid_t process, struct path_use *use) {
  if (!read_process_link(process, "/root", NO_ARGUMENT, use->root))
    return errno == ENOENT ? FOUND_NOTHING : FOUND_BLIND_SPOT;
  return is_new_use(tracer, use) ? FOUND_USE : FOUND_NOTHING;
}

static void report(struct tracer *tracer, pid_t process, enum observation found,
                   struct path_use *use) {
  if (found == FOUND_USE)
    found = complete(tracer, process, use);
  if (found != FOUND_NOTHING)
    tracer->observe(found, use);
  use->folder[0] = use->path[0] = '\0';
}

static void examine(struct tracer *tracer, pid_t process, int event) {
  struct path_use use;
  use.folder[0] = use.path[0] = '\0';
  struct call_information information = {0};
  if (trace(GET_CALL_INFORMATION, process, sizeof information, (uintptr_t)&information) < 0) {
    report(tracer, process, errno == ESRCH ? FOUND_NOTHING : FOUND_BLIND_SPOT, &use);
    return;
  }
  if (!tracer->architecture)
    tracer->architecture = information.architecture;
  if (information.architecture != tracer->architecture) { // Its calls have other numbers.
    report(tracer, process, FOUND_BLIND_SPOT, &use);
  } else if (event == PTRACE_EVENT_EXEC) { // The kernel itself opens a script's interpreter.
    use.uses = USE_READ;
    if (read_process_link(process, "/exe", NO_ARGUMENT, use.folder))
      report(tracer, process, FOUND_USE, &use);
  } else {
    for (const struct call *call = calls; call < calls + call_count; call++)
      if (call_is_notable(call) && call->number == information.number)
        report(tracer, process, describe_call(call, process, information.arguments, &use), &use);
  }
}

static void note_diverted_use(void *context, const char *path, unsigned uses) {
  struct tracer *tracer = context;
  struct path_use use = {uses, .root = "/"};
  if (path_format(use.path, "%s", path) && is_new_use(tracer, &use))
    tracer->observe(FOUND_USE, &use);
}

bool tracer_divert(struct tracer *tracer, const struct diversion *diversion) {
  tracer->diverter.stop = (struct stop){
      diversion, .note_use = tracer->notes_uses ? note_diverted_use : NULL, .context = tracer};
  return diverter_open(&tracer->diverter);
}

static void divert(struct tracer *tracer, pid_t process, int event) {
  struct diverter *diverter = &tracer->diverter;
  unsigned long former = 0; // A thread that runs a program takes over its leader's number.
  if (event == PTRACE_EVENT_EXEC) {
    trace(PTRACE_GETEVENTMSG, process, 0, (uintptr_t)&former);
    diverter_forget(diverter, (pid_t)former);
    diverter_forget(diverter, process);
    return;
  }
  enum divert_result result = divert_call(diverter, process);
  if (result != DIVERTED)
    tracer->observe(result == DIVERT_DEBUGGER ? FOUND_DEBUGGER : FOUND_BLIND_SPOT, NULL);
}

void tracer_notice(struct tracer *tracer, pid_t process, int status) {
  struct diverter *diverter = &tracer->diverter;
  if (!WIFSTOPPED(status)) { // Only traced processes are ever seen to stop.
    diverter_forget(diverter, process);
    return;
  }
  int event = status >> EVENT_SHIFT;
  bool has_returned = WSTOPSIG(status) == AFTER_CALL;
  if (has_returned)
    divert_return(diverter, process);
  if (event == PTRACE_EVENT_SECCOMP || event == PTRACE_EVENT_EXEC)
    (diverter->stop.diversion ? divert : examine)(tracer, process, event);
  // A process that a signal has stopped stays so, and any other signal is passed on.
  if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP)
    trace(PTRACE_LISTEN, process, 0, 0);
  else
    trace(diverter_awaits(diverter, process) ? PTRACE_SYSCALL : PTRACE_CONT, process, 0,
          event || has_returned ? 0 : (uint64_t)WSTOPSIG(status));
}
