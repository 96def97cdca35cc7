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
  NONE = -1,
  EVENT_SHIFT = 16,
  DECIMAL = 10,
  LINK_NAME_SIZE = 64,
  GET_CALL_INFORMATION = 0x420e, // PTRACE_GET_SYSCALL_INFO, of Linux 5.3.
  ARGUMENT_COUNT = 6,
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

// The numbers say which argument holds what. A call with two paths has two of these.
struct call {
  unsigned number;
  int folder; // A descriptor.
  int path;
  unsigned uses;
  int flags; // Of open(), which then decide the uses.
};

static const struct call calls[] = {
    {SYS_openat, 0, 1, 0, 2},
    {CALL_OPENAT2, 0, 1, USE_READ, NONE},
    {SYS_execve, NONE, 0, USE_READ, NONE},
    {CALL_EXECVEAT, 0, 1, USE_READ, NONE},
    {SYS_newfstatat, 0, 1, USE_LOOK, NONE},
    {CALL_STATX, 0, 1, USE_LOOK, NONE},
    {SYS_faccessat, 0, 1, USE_LOOK, NONE},
    {CALL_FACCESSAT2, 0, 1, USE_LOOK, NONE},
    {SYS_readlinkat, 0, 1, USE_LOOK, NONE},
    {SYS_chdir, NONE, 0, USE_LOOK, NONE},
    {SYS_chroot, NONE, 0, USE_LOOK, NONE},
    {SYS_linkat, 0, 1, USE_READ, NONE},
    {SYS_linkat, 2, 3, USE_WRITE, NONE},
    {SYS_getdents64, 0, NONE, USE_LIST, NONE},
    {SYS_renameat, 0, 1, USE_LOOK | USE_WRITE, NONE},
    {SYS_renameat, 2, 3, USE_WRITE, NONE},
    {SYS_renameat2, 0, 1, USE_LOOK | USE_WRITE, NONE},
    {SYS_renameat2, 2, 3, USE_WRITE, NONE},
    {SYS_unlinkat, 0, 1, USE_WRITE, NONE},
    {SYS_mkdirat, 0, 1, USE_WRITE, NONE},
    {SYS_mknodat, 0, 1, USE_WRITE, NONE},
    {SYS_symlinkat, 1, 2, USE_WRITE, NONE},
    {SYS_utimensat, 0, 1, USE_WRITE, NONE},
    {SYS_truncate, NONE, 0, USE_WRITE, NONE},
#ifdef SYS_open // Newer architectures have only the calls above.
    {SYS_open, NONE, 0, 0, 1},
    {SYS_creat, NONE, 0, USE_WRITE, NONE},
    {SYS_stat, NONE, 0, USE_LOOK, NONE},
    {SYS_lstat, NONE, 0, USE_LOOK, NONE},
    {SYS_access, NONE, 0, USE_LOOK, NONE},
    {SYS_readlink, NONE, 0, USE_LOOK, NONE},
    {SYS_link, NONE, 0, USE_READ, NONE},
    {SYS_link, NONE, 1, USE_WRITE, NONE},
    {SYS_getdents, 0, NONE, USE_LIST, NONE},
    {SYS_rename, NONE, 0, USE_LOOK | USE_WRITE, NONE},
    {SYS_rename, NONE, 1, USE_WRITE, NONE},
    {SYS_unlink, NONE, 0, USE_WRITE, NONE},
    {SYS_rmdir, NONE, 0, USE_WRITE, NONE},
    {SYS_mkdir, NONE, 0, USE_WRITE, NONE},
    {SYS_symlink, NONE, 1, USE_WRITE, NONE},
#endif
    // These open files by other means, or give paths another meaning.
    {CALL_IO_URING_SETUP, NONE, NONE, 0, NONE},
    {SYS_open_by_handle_at, NONE, NONE, 0, NONE},
    {SYS_mount, NONE, NONE, 0, NONE},
    {CALL_MOVE_MOUNT, NONE, NONE, 0, NONE},
    {SYS_pivot_root, NONE, NONE, 0, NONE},
    {SYS_setns, NONE, NONE, 0, NONE},
    {SYS_ptrace, NONE, NONE, 0, NONE},
};

static long trace(int request, pid_t process, uint64_t address, uint64_t data) {
  return syscall(SYS_ptrace, request, process, address, data);
}

bool tracer_attach(pid_t child) {
  return !trace(PTRACE_SEIZE, child, 0,
                PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                    PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL);
}

// The right to mount includes the right to do this without giving up set-uid.
bool tracer_install_filter(void) {
  enum {
    COUNT = COUNT_OF(calls)
  };
  struct sock_filter steps[COUNT + 3] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      [COUNT + 1] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE)};
  for (size_t i = 0; i < COUNT; i++)
    steps[i + 1] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i].number,
                                                (uint8_t)(COUNT - i), 0);
  return !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(steps), steps});
}

static char *append_number(char *end, unsigned number) {
  if (number >= DECIMAL)
    end = append_number(end, number / DECIMAL);
  end[0] = (char)('0' + number % DECIMAL);
  end[1] = '\0';
  return end + 1;
}

// Reads /proc/PROCESS`name`, with the descriptor appended unless it is NONE.
static bool read_process_link(pid_t process, const char *name, int descriptor, char *target) {
  char link[LINK_NAME_SIZE];
  char *end = stpcpy(append_number(stpcpy(link, "/proc/"), (unsigned)process), name);
  if (descriptor >= 0)
    append_number(end, (unsigned)descriptor);
  ssize_t size = readlink(link, target, PATH_MAX - 1);
  target[size < 0 ? 0 : size] = '\0';
  return size > 0;
}

// In aligned words, so that none reaches into a page beyond the text.
static bool read_text(pid_t process, uint64_t address, char *text) {
  for (size_t size = 0; size + sizeof(uint64_t) < PATH_MAX;) {
    char word[sizeof(uint64_t)];
    size_t skipped = (address + size) % sizeof word;
    if (trace(PTRACE_PEEKDATA, process, address + size - skipped, (uintptr_t)word))
      return false;
    memcpy(text + size, word + skipped, sizeof word - skipped);
    if (memchr(text + size, '\0', sizeof word - skipped))
      return true;
    size += sizeof word - skipped;
  }
  return false;
}

static unsigned uses_of_open(uint64_t flags) {
  if (flags & (O_PATH | O_DIRECTORY))
    return USE_LOOK;
  if ((flags & O_ACCMODE) == O_WRONLY || flags & O_TRUNC)
    return USE_WRITE;
  return (flags & O_ACCMODE) == O_RDWR || flags & O_CREAT ? USE_READ | USE_WRITE : USE_READ;
}

static enum observation describe_call(const struct call *call, pid_t process,
                                      const uint64_t *arguments, struct path_use *use) {
  if (call->folder == NONE && call->path == NONE)
    return call->number == SYS_ptrace ? FOUND_DEBUGGER : FOUND_BLIND_SPOT;
  use->uses = call->flags == NONE ? call->uses : uses_of_open(arguments[call->flags]);
  int folder = call->folder == NONE ? AT_FDCWD : (int)arguments[call->folder];
  if (call->path != NONE) {
    // An empty path is for a descriptor, whose opening has been seen.
    if (!arguments[call->path])
      return FOUND_NOTHING;
    if (!read_text(process, arguments[call->path], use->path))
      return errno == ESRCH ? FOUND_NOTHING : FOUND_BLIND_SPOT;
    if (!*use->path)
      return FOUND_NOTHING;
  }
  if (*use->path == '/' ||
      (folder == AT_FDCWD ? read_process_link(process, "/cwd", NONE, use->folder)
                          : read_process_link(process, "/fd/", folder, use->folder)))
    return FOUND_USE;
  return errno == ENOENT ? FOUND_NOTHING : FOUND_BLIND_SPOT;
}

static enum observation complete(struct tracer *tracer, pid_t process, struct path_use *use) {
  if (!read_process_link(process, "/root", NONE, use->root))
    return errno == ENOENT ? FOUND_NOTHING : FOUND_BLIND_SPOT;
  uint64_t hash = hash_of(use->root, strlen(use->root), use->uses);
  hash = hash_of(use->path, strlen(use->path), hash_of(use->folder, strlen(use->folder), hash));
  uint64_t *slot = &tracer->remembered[hash % REMEMBERED_USES];
  bool is_new = *slot != hash;
  *slot = hash;
  return is_new ? FOUND_USE : FOUND_NOTHING;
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
    if (read_process_link(process, "/exe", NONE, use.folder))
      report(tracer, process, FOUND_USE, &use);
  } else {
    for (const struct call *call = calls; call < calls + COUNT_OF(calls); call++)
      if (call->number == information.number)
        report(tracer, process, describe_call(call, process, information.arguments, &use), &use);
  }
}

void tracer_resume(struct tracer *tracer, pid_t process, int status) {
  int event = status >> EVENT_SHIFT;
  if (event == PTRACE_EVENT_SECCOMP || event == PTRACE_EVENT_EXEC)
    examine(tracer, process, event);
  // A process that a signal has stopped stays so, and any other signal is passed on.
  if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP)
    trace(PTRACE_LISTEN, process, 0, 0);
  else
    trace(PTRACE_CONT, process, 0, event ? 0 : (uint64_t)WSTOPSIG(status));
}
