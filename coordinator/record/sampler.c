#include "coordinator/record/sampler.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/kernel.h"

#define PING "ping\n"

enum {
  TICK_MILLISECONDS = 50,
  NANOSECONDS_IN_A_TICK = TICK_MILLISECONDS * 1000 * 1000,
  PIPE_SIZE = 1 << 20, // The most that any user may ask for.
  CANNOT_RUN = 127,
};

// Each has bfarm's end first.
struct channels {
  int output[2];
  int control[2];
  int failure[2]; // For the errno of exec().
};

static char **command_line(const struct sampling *sampling, int control, struct arena *arena) {
  const char *frequency = arena_format(arena, "%" PRIu64, sampling->frequency);
  // Without -N and -B, perf would copy every file that ran to ~/.debug.
  const char *always[] = {"perf",          "record", "-a",      "-N", "-B", "-e",
                          sampling->event, "-F",     frequency, "-o", "-"};
  const char *branches[] = {"-j", "any,u"};
  const char *prompt[] = {"--buildid-mmap", "--no-bpf-event", "--control",
                          arena_format(arena, "fd:%d", control)};
  // perf starts this once it has listed the running processes, which can take seconds.
  const char *wait[] = {"--", "sleep", arena_format(arena, "%" PRIu64, sampling->seconds), NULL};
  text_vector words = {0};
  vector_append(arena, &words, always, COUNT_OF(always));
  vector_append(arena, &words, branches, sampling->wants_branches ? COUNT_OF(branches) : 0);
  vector_append(arena, &words, prompt, sampling->is_prompt ? COUNT_OF(prompt) : 0);
  vector_append(arena, &words, wait, COUNT_OF(wait));
  return (char **)words.items;
}

// However bfarm ends, perf gets SIGTERM, and passes that on to its `sleep`. SIGPIPE might come
// first, and would leave that running.
static _Noreturn void become_perf(char **command, const struct channels *channels, int log,
                                  pid_t parent) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  signal(SIGPIPE, SIG_IGN);
  signal(SIGTERM, SIG_DFL);
  // A user's settings could add call chains or compression, and another language hide the cause.
  setenv("PERF_CONFIG", "/dev/null", true);
  setenv("LC_ALL", "C", true);
  if (!prctl(PR_SET_PDEATHSIG, SIGTERM) && getppid() == parent &&
      dup2(channels->output[1], STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0 &&
      !fcntl(channels->control[1], F_SETFD, 0))
    execvp(command[0], command);
  int cause = errno;
  (void)!write(channels->failure[1], &cause, sizeof cause);
  _exit(CANNOT_RUN);
}

static void close_all(const int *descriptors, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (descriptors[i] >= 0)
      close(descriptors[i]);
}

// Returns an errno, or zero.
static int spawn(struct sampler *sampler, struct channels *channels) {
  if (sampler->log < 0 || pipe2(channels->output, O_CLOEXEC) ||
      pipe2(channels->failure, O_CLOEXEC) ||
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channels->control))
    return errno;
  fcntl(channels->output[0], F_SETPIPE_SZ, PIPE_SIZE);
  signal(SIGCHLD, SIG_DFL); // If it is ignored, perf's exit status is lost.
  struct arena arena = {0};
  char **command = command_line(sampler->sampling, channels->control[1], &arena);
  pid_t parent = getpid();
  sampler->perf = fork();
  if (!sampler->perf)
    become_perf(command, channels, sampler->log, parent);
  int cause = sampler->perf < 0 ? errno : 0;
  arena_release(&arena);
  return cause;
}

bool sampler_start(struct sampler *sampler, const struct sampling *sampling, struct error *error) {
  *sampler = (struct sampler){sampling, .perf = -1, .log = memory_file_open("perf")};
  struct channels channels = {{-1, -1}, {-1, -1}, {-1, -1}};
  int cause = spawn(sampler, &channels);
  const int theirs[] = {channels.output[1], channels.control[1], channels.failure[1]};
  close_all(theirs, COUNT_OF(theirs));
  if (!cause)
    (void)!TEMP_FAILURE_RETRY(read(channels.failure[0], &cause, sizeof cause));
  close_all(channels.failure, 1);
  sampler->output = channels.output[0];
  sampler->control = channels.control[0];
  if (!cause)
    return true;
  sampler_stop(sampler);
  if (cause == ENOENT)
    return fail(error, "perf is not installed, or not in PATH; its package is linux-perf on "
                       "Debian, linux-tools-generic on Ubuntu, and perf on most others");
  errno = cause;
  return fail_errno(error, "cannot run perf");
}

static void tick_if_due(struct sampler *sampler) {
  if (clock_now() - sampler->ticked_at < NANOSECONDS_IN_A_TICK)
    return;
  sampler->sampling->tick(sampler->sampling->context);
  // Any command wakes perf, which then empties the kernel's buffers.
  if (sampler->sampling->is_prompt)
    send(sampler->control, PING, strlen(PING), MSG_DONTWAIT | MSG_NOSIGNAL);
  sampler->ticked_at = clock_now();
}

static ssize_t read_output(void *context, uint8_t *room, size_t size) {
  struct sampler *sampler = context;
  for (int ready = 0; ready <= 0;) {
    tick_if_due(sampler);
    ready = poll(&(struct pollfd){sampler->output, .events = POLLIN}, 1, TICK_MILLISECONDS);
    if (ready < 0 && errno != EINTR)
      return -1;
  }
  ssize_t got = TEMP_FAILURE_RETRY(read(sampler->output, room, size));
  sampler->has_ended = !got;
  return got;
}

struct byte_source sampler_source(struct sampler *sampler) {
  return (struct byte_source){read_output, sampler};
}

static void read_complaint(struct sampler *sampler) {
  char *text = sampler->complaint;
  ssize_t size = pread(sampler->log, text, sizeof sampler->complaint - 1, 0);
  size_t kept = 0;
  for (ssize_t i = 0; i < size; i++) {
    if (!isspace((unsigned char)text[i]))
      text[kept++] = text[i];
    else if (kept && text[kept - 1] != ' ')
      text[kept++] = ' ';
  }
  text[kept && text[kept - 1] == ' ' ? kept - 1 : kept] = 0;
}

void sampler_stop(struct sampler *sampler) {
  close_all(&sampler->output, 1);
  if (sampler->perf > 0) {
    if (!sampler->has_ended)
      kill(sampler->perf, SIGTERM);
    (void)TEMP_FAILURE_RETRY(waitpid(sampler->perf, &sampler->status, 0));
  }
  read_complaint(sampler);
  const int rest[] = {sampler->control, sampler->log};
  close_all(rest, COUNT_OF(rest));
}
