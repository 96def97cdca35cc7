#include "coordinator/service/listener.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

#include "common/base/numbers.h"
#include "common/base/vector.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/store/ownership/mark.h"

enum {
  MOST_CONNECTIONS = 256,         // Further ones wait in the socket's backlog.
  DESCRIPTORS_PER_CONNECTION = 4, // The rest are left for jobs.
  // How long a client may take over its request, and over the reply: at most, and if others wait.
  PATIENCE_MILLISECONDS = 10000,
  CROWDED_PATIENCE_MILLISECONDS = 500,
  POLL_MILLISECONDS = 1000,
  CROWDED_POLL_MILLISECONDS = 100,
  NANOSECONDS_PER_MILLISECOND = 1000 * 1000,
  METRICS_SECONDS = 5,
  SHORTAGE_PAUSE_MICROSECONDS = 100000,
};

struct connection {
  struct service *service; // NULL in a free slot.
  int descriptor;
  int wake;
  pthread_t thread;
  atomic_bool ended;
  _Atomic uint64_t awaited_since; // Zero unless it is the client's turn.
  bool is_dropped;
};

struct slots {
  struct connection items[MOST_CONNECTIONS];
  size_t count;
};

static void *serve_connection(void *context) {
  struct connection *connection = context;
  answer_connection(connection->service, connection->descriptor, &connection->awaited_since);
  connection->ended = true;
  eventfd_write(connection->wake, 1);
  return NULL;
}

static void release_slot(struct connection *slot) {
  pthread_join(slot->thread, NULL);
  close(slot->descriptor);
  slot->service = NULL;
}

static size_t affordable_connections(void) {
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_NOFILE, &limit);
  return max_u64(min_u64(limit.rlim_cur / DESCRIPTORS_PER_CONNECTION, MOST_CONNECTIONS), 1);
}

static bool is_overdue(const struct connection *slot, uint64_t milliseconds) {
  uint64_t since = slot->awaited_since;
  return slot->service && since && uv_hrtime() - since > milliseconds * NANOSECONDS_PER_MILLISECOND;
}

// Its thread's read or write then fails at once.
static void drop(struct connection *slot) {
  shutdown(slot->descriptor, SHUT_RDWR);
  slot->is_dropped = true;
}

// Drops overdue clients, and releases the slots of connections that have ended. Returns how many
// are still taken, and gives a free one or NULL.
static size_t tend_slots(struct slots *slots, struct connection **free_slot) {
  size_t taken = 0;
  *free_slot = NULL;
  vector_each (slot, slots) {
    if (slot->service && slot->ended)
      release_slot(slot);
    if (is_overdue(slot, PATIENCE_MILLISECONDS))
      drop(slot);
    if (slot->service)
      taken++;
    else
      *free_slot = slot;
  }
  return taken;
}

// The client that is to make room for another. NULL if none is slow, or room is being made.
static struct connection *find_slowest(struct slots *slots) {
  struct connection *slowest = NULL;
  vector_each (slot, slots) {
    if (slot->is_dropped)
      return NULL;
    if (is_overdue(slot, CROWDED_PATIENCE_MILLISECONDS) &&
        (!slowest || slot->awaited_since < slowest->awaited_since))
      slowest = slot;
  }
  return slowest;
}

static void accept_connection(const struct listener *listener, struct service *service,
                              struct connection *slot) {
  int descriptor = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC);
  if (descriptor >= 0) {
    *slot = (struct connection){.service = service,
                                .descriptor = descriptor,
                                .wake = listener->wake,
                                .awaited_since = uv_hrtime()};
    if (!pthread_create(&slot->thread, NULL, serve_connection, slot))
      return;
    slot->service = NULL;
    close(descriptor);
  }
  usleep(SHORTAGE_PAUSE_MICROSECONDS);
}

static const struct mark metrics_mark = {"a file of metrics", .start = "# HELP bfarm_"};

static bool write_metrics(const char *path, struct service *service, bool complain) {
  struct arena arena = {0};
  struct error error;
  pthread_mutex_lock(&service->lock);
  const char *text = metrics_text(service, &arena, &error);
  pthread_mutex_unlock(&service->lock);
  bool written = text && mark_replace(&metrics_mark, path, text_bytes(text), &error);
  if (!written && complain)
    terminal_error("the metrics file is not up to date: %s", error.text);
  arena_release(&arena);
  return written;
}

static bool is_stopping(struct service *service) {
  pthread_mutex_lock(&service->lock);
  bool stopping = service->stopping;
  pthread_mutex_unlock(&service->lock);
  return stopping;
}

// Returns whether a client waits to be accepted, if `listens`.
static bool await_events(const struct listener *listener, bool listens) {
  struct pollfd events[] = {{.fd = listener->wake, .events = POLLIN},
                            {.fd = listener->socket, .events = POLLIN}};
  poll(events, listens ? 2 : 1, listens ? POLL_MILLISECONDS : CROWDED_POLL_MILLISECONDS);
  if (events[0].revents)
    eventfd_read(listener->wake, &(eventfd_t){0});
  return events[1].revents;
}

// Replies that are under way go out. A client that has yet to ask will come back.
static void end_connections(const struct listener *listener, struct slots *slots) {
  vector_each (slot, slots)
    if (slot->service)
      shutdown(slot->descriptor, SHUT_RD);
  for (struct connection *free_slot; tend_slots(slots, &free_slot);)
    await_events(listener, false);
}

void listener_run(const struct listener *listener, struct service *service) {
  struct slots slots = {.count = affordable_connections()};
  time_t metrics_due = 0;
  bool metrics_written = true;
  while (!is_stopping(service)) {
    if (listener->metrics_file && deadline_after(0).tv_sec >= metrics_due) {
      metrics_written = write_metrics(listener->metrics_file, service, metrics_written);
      metrics_due = deadline_after(METRICS_SECONDS).tv_sec;
    }
    struct connection *slot = NULL;
    tend_slots(&slots, &slot);
    if (!await_events(listener, slot || find_slowest(&slots)))
      continue;
    if (slot)
      accept_connection(listener, service, slot);
    else if ((slot = find_slowest(&slots)))
      drop(slot);
  }
  end_connections(listener, &slots);
}
