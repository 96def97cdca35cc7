#include "coordinator/service/listener.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "coordinator/cli/terminal.h"
#include "coordinator/files/folder.h"

enum {
  MOST_CONNECTIONS = 256, // Further ones wait in the socket's backlog.
  POLL_MILLISECONDS = 1000,
  METRICS_SECONDS = 5,
  SHORTAGE_PAUSE_MICROSECONDS = 100000,
};

struct connection {
  struct service *service; // NULL in a free slot.
  int descriptor;
  int wake;
  pthread_t thread;
  atomic_bool ended;
};

static void *serve_connection(void *context) {
  struct connection *connection = context;
  answer_connection(connection->service, connection->descriptor);
  connection->ended = true;
  eventfd_write(connection->wake, 1);
  return NULL;
}

static void release_slot(struct connection *slot) {
  pthread_join(slot->thread, NULL);
  close(slot->descriptor);
  slot->service = NULL;
}

// Releases the slots of connections that have ended. NULL if all are taken.
static struct connection *find_free_slot(struct connection *slots) {
  struct connection *free_slot = NULL;
  for (struct connection *slot = slots; slot < slots + MOST_CONNECTIONS; slot++) {
    if (slot->service && slot->ended)
      release_slot(slot);
    if (!slot->service)
      free_slot = slot;
  }
  return free_slot;
}

static void accept_connection(const struct listener *listener, struct service *service,
                              struct connection *slot) {
  int descriptor = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC);
  if (descriptor >= 0) {
    *slot =
        (struct connection){.service = service, .descriptor = descriptor, .wake = listener->wake};
    if (!pthread_create(&slot->thread, NULL, serve_connection, slot))
      return;
    slot->service = NULL;
    close(descriptor);
  }
  usleep(SHORTAGE_PAUSE_MICROSECONDS);
}

static bool write_metrics(const char *path, struct service *service, bool complain) {
  struct arena arena = {0};
  struct error error;
  pthread_mutex_lock(&service->lock);
  const char *text = metrics_text(service, &arena, &error);
  pthread_mutex_unlock(&service->lock);
  bool written =
      text && file_replace(path, (struct bytes){(const uint8_t *)text, strlen(text)}, &error);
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

void listener_run(const struct listener *listener, struct service *service) {
  struct connection slots[MOST_CONNECTIONS] = {0};
  time_t metrics_due = 0;
  bool metrics_written = true;
  while (!is_stopping(service)) {
    if (listener->metrics_file && deadline_after(0).tv_sec >= metrics_due) {
      metrics_written = write_metrics(listener->metrics_file, service, metrics_written);
      metrics_due = deadline_after(METRICS_SECONDS).tv_sec;
    }
    struct connection *slot = find_free_slot(slots);
    struct pollfd events[] = {{.fd = listener->wake, .events = POLLIN},
                              {.fd = listener->socket, .events = POLLIN}};
    poll(events, slot ? 2 : 1, POLL_MILLISECONDS);
    if (events[0].revents)
      eventfd_read(listener->wake, &(eventfd_t){0});
    if (slot && events[1].revents)
      accept_connection(listener, service, slot);
  }
  // Replies that are under way go out. A client that has yet to ask will come back.
  for (struct connection *slot = slots; slot < slots + MOST_CONNECTIONS; slot++) {
    if (slot->service) {
      shutdown(slot->descriptor, SHUT_RD);
      release_slot(slot);
    }
  }
}
