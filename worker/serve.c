// The worker's end of the wire. The main thread answers requests in order. A second thread sends
// heartbeats, and a signal handler reports faults, because a launcher such as srun cannot be
// trusted to say how, or even whether, its process ended.
#include "worker/serve.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "common/base/numbers.h"
#include "common/base/self.h"
#include "common/wire/frame.h"

enum {
  SIGNAL_STACK_SIZE = 256 << 10,
  NANOSECONDS_PER_MILLISECOND = 1000000,
  MILLISECONDS_PER_SECOND = 1000,
};

static const int fault_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};

struct server {
  int output;
  pthread_mutex_t output_lock;
  int stop_heartbeats; // An eventfd.
  atomic_bool busy;    // In the handler, with the request below.
  _Atomic uint32_t request;
  _Atomic uint64_t request_start; // In milliseconds of CPU time.
  struct sigaction earlier_actions[NSIG];
  stack_t earlier_stack;
};

// A signal handler has no other way to find it.
static struct server *faulting_server;

static uint64_t cpu_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (uint64_t)now.tv_sec * MILLISECONDS_PER_SECOND +
         (uint64_t)now.tv_nsec / NANOSECONDS_PER_MILLISECOND;
}

static bool write_frame(int output, const struct frame *frame) {
  uint8_t header[FRAME_HEADER_SIZE];
  frame_write_header(frame, header);
  struct iovec parts[] = {{header, sizeof header}, {(void *)frame->stored, frame->stored_size}};
  while (parts[0].iov_len || parts[1].iov_len) {
    ssize_t written = writev(output, parts, COUNT_OF(parts));
    if (written < 0 && errno != EINTR)
      return false;
    for (size_t i = 0; i < COUNT_OF(parts) && written > 0; i++) {
      size_t taken = min_u64((size_t)written, parts[i].iov_len);
      parts[i] = (struct iovec){(char *)parts[i].iov_base + taken, parts[i].iov_len - taken};
      written -= (ssize_t)taken;
    }
  }
  return true;
}

// A worker whose coordinator has gone has nothing left to do, even in the middle of a request.
static void send_frame(struct server *server, const struct frame *frame) {
  pthread_mutex_lock(&server->output_lock);
  if (!write_frame(server->output, frame))
    _exit(EXIT_FAILURE);
  pthread_mutex_unlock(&server->output_lock);
}

static void *send_heartbeats(void *context) {
  struct server *server = context;
  struct pollfd stop = {.fd = server->stop_heartbeats, .events = POLLIN};
  while (poll(&stop, 1, HEARTBEAT_MILLISECONDS) <= 0) {
    struct frame frame = {.type = FRAME_HEARTBEAT};
    if (server->busy) {
      uint64_t start = server->request_start;
      frame.number = (uint32_t)(cpu_milliseconds() - start);
    }
    send_frame(server, &frame);
  }
  return NULL;
}

// A signal from another process is a kill, and says nothing about the request. No lock is needed:
// while the server is busy only heartbeats are sent, each in one small write.
static void report_fault(int number, siginfo_t *info, void *unused) {
  (void)unused;
  struct server *server = faulting_server;
  bool from_kernel = info->si_code > 0;
  if (server->busy && (from_kernel || info->si_pid == getpid())) {
    struct frame frame = {
        .type = FRAME_FAULT, .detail = (uint8_t)number, .number = server->request};
    write_frame(server->output, &frame);
  }
  // Go on to the core dump, or to a sanitizer's report. A faulting instruction runs again.
  sigaction(number, &server->earlier_actions[number], NULL);
  if (!from_kernel || number == SIGTRAP)
    raise(number);
}

// The handler has a stack of its own, so that it can report a stack overflow.
static void catch_faults(struct server *server, struct arena *arena) {
  faulting_server = server;
  stack_t stack = {.ss_sp = arena_array(arena, SIGNAL_STACK_SIZE, 1), .ss_size = SIGNAL_STACK_SIZE};
  sigaltstack(&stack, &server->earlier_stack);
  struct sigaction action = {.sa_sigaction = report_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (size_t i = 0; i < COUNT_OF(fault_signals); i++)
    sigaction(fault_signals[i], &action, &server->earlier_actions[fault_signals[i]]);
}

static void release_faults(const struct server *server) {
  for (size_t i = 0; i < COUNT_OF(fault_signals); i++)
    sigaction(fault_signals[i], &server->earlier_actions[fault_signals[i]], NULL);
  sigaltstack(&server->earlier_stack, NULL);
  faulting_server = NULL;
}

// False if the input ends first.
static bool read_input(uint8_t *data, size_t size) {
  while (size) {
    ssize_t count = read(STDIN_FILENO, data, size);
    if (count < 0 && errno == EINTR)
      continue;
    if (count <= 0)
      return false;
    data += count;
    size -= (size_t)count;
  }
  return true;
}

static bool read_request(const uint8_t *header, struct arena *arena, struct frame *frame,
                         struct bytes *request, struct error *error) {
  if (!frame_read_header(header, frame, error))
    return false;
  if (frame->type != FRAME_REQUEST)
    return fail(error, "expected a request, but got a frame of type %u", frame->type);
  uint8_t *stored = arena_grow(arena, NULL, 0, frame->stored_size);
  if (!read_input(stored, frame->stored_size))
    return fail(error, "the input ends within a request");
  frame->stored = stored;
  return frame_payload(frame, arena, request, error);
}

static void answer(struct server *server, task_handler *handler, void *context,
                   const struct frame *asked, struct bytes request, struct arena *arena) {
  struct buffer reply = {.arena = arena};
  struct error error = {0};
  server->request = asked->number;
  server->request_start = cpu_milliseconds();
  server->busy = true;
  bool handled = handler(context, asked->detail, request, arena, &reply, &error);
  server->busy = false;

  struct frame frame = {
      .type = FRAME_REPLY, .slow_link = asked->slow_link, .number = asked->number};
  if (!handled || !frame_set_payload(&frame, buffer_bytes(&reply), arena, &error)) {
    frame.type = FRAME_ERROR;
    struct bytes message = {(const uint8_t *)error.text, strlen(error.text)};
    frame_set_payload(&frame, message, arena, &error);
  }
  send_frame(server, &frame);
}

static bool answer_all(struct server *server, task_handler *handler, void *context,
                       struct error *error) {
  uint8_t header[FRAME_HEADER_SIZE];
  bool sound = true;
  while (sound && read_input(header, sizeof header)) {
    struct arena arena = {0};
    struct frame frame;
    struct bytes request;
    sound = read_request(header, &arena, &frame, &request, error);
    if (sound)
      answer(server, handler, context, &frame, request, &arena);
    arena_release(&arena);
  }
  return sound;
}

static bool say_hello(struct server *server, struct arena *arena, struct error *error) {
  struct hello hello;
  if (!hello_of_this_process(&hello, error))
    return false;
  struct buffer packed = {.arena = arena};
  record_pack(&hello_type, &hello, &packed);
  struct frame frame = {.type = FRAME_HELLO};
  if (!frame_set_payload(&frame, buffer_bytes(&packed), arena, error))
    return false;
  send_frame(server, &frame);
  return true;
}

static bool serve(struct server *server, task_handler *handler, void *context, struct arena *arena,
                  struct error *error) {
  if (isatty(STDIN_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp())
    return fail(error, "this command is for `bfarm submit` to start, not for a terminal");
  // Frames get a descriptor of their own, so that nothing printed can land among them.
  server->output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  server->stop_heartbeats = eventfd(0, EFD_CLOEXEC);
  if (server->output < 0 || server->stop_heartbeats < 0)
    return fail_errno(error, "cannot set up its output");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  if (!say_hello(server, arena, error))
    return false;

  pthread_t heart;
  errno = pthread_create(&heart, NULL, send_heartbeats, server);
  if (errno)
    return fail_errno(error, "cannot start a thread");
  catch_faults(server, arena);
  bool served = answer_all(server, handler, context, error);
  release_faults(server);
  eventfd_write(server->stop_heartbeats, 1);
  pthread_join(heart, NULL);
  return served;
}

int serve_tasks(task_handler *handler, void *context) {
  // Started as /proc/self/exe, it would be listed as "exe".
  prctl(PR_SET_NAME, "bfarm");
  // A worker that is stopped would not notice the end of its input. A launcher's own threads may
  // come and go, so this is only for those that the coordinator starts itself.
  if (!strcmp(started_as(), RUNNING_EXECUTABLE))
    prctl(PR_SET_PDEATHSIG, SIGKILL);
  // What an interrupt from the terminal means is for the coordinator to decide.
  signal(SIGINT, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN); // A write that fails is reported as that, not as a lost worker.

  struct server server = {.output_lock = PTHREAD_MUTEX_INITIALIZER};
  struct arena arena = {0};
  struct error error;
  bool served = serve(&server, handler, context, &arena, &error);
  if (!served)
    fprintf(stderr, "bfarm worker: %s\n", error.text);
  arena_release(&arena);
  return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
