// The service's socket and its connections, each of which carries one request and one reply. Slow
// clients are dropped, so that they cannot keep others out.
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/vector.h"
#include "coordinator/service/message.h"
#include "coordinator/service/socket.h"
#include "coordinator/service/state.h"

enum {
  MOST_CONNECTIONS = 256,         // Further ones wait in the socket's backlog.
  DESCRIPTORS_PER_CONNECTION = 4, // The rest are left for jobs.
  SHORTAGE_PAUSE_MICROSECONDS = 100000,
  // How long a client may take over its request, and over the reply: at most, and if others wait.
  // It is counted in ticks, so that a client is not blamed for time in which the loop was held up.
  TICK_MILLISECONDS = 100,
  PATIENCE_TICKS = 10000 / TICK_MILLISECONDS,
  CROWDED_PATIENCE_TICKS = 500 / TICK_MILLISECONDS,
};

enum connection_state {
  CONNECTION_FREE,
  CONNECTION_READING,
  CONNECTION_ANSWERING,
  CONNECTION_WRITING,
  CONNECTION_CLOSING,
};

struct connection {
  enum connection_state state;
  unsigned ticks; // For which the client has kept the service waiting in this state.
  uv_pipe_t pipe;
  uv_write_t write;
  struct arena arena;
  uint8_t *line; // Has room for one byte more than a request may have.
  size_t line_size;
  struct request *request; // While it is being answered.
};

struct listener {
  struct connection *items;
  size_t count;
  uv_pipe_t socket;
  uv_timer_t ticker; // Active while any connection is open.
  bool has_newcomer; // libuv holds a client for uv_accept(), and takes no other until then.
};

static void admit_newcomer(struct service *service);

static void enter_state(struct connection *connection, enum connection_state state) {
  connection->state = state;
  connection->ticks = 0;
}

static void on_closed(uv_handle_t *pipe) {
  struct service *service = pipe->loop->data;
  struct connection *connection = pipe->data;
  arena_release(&connection->arena);
  enter_state(connection, CONNECTION_FREE);
  admit_newcomer(service);
  if (!listener_is_busy(service))
    uv_timer_stop(&service->listener->ticker);
}

// libuv closes by a raw system call, which ThreadSanitizer does not see. If a job's opendir() then
// gets the same number, that tool reports a race on this connection, though there is none.
static void hang_up(struct connection *connection) {
  if (connection->state != CONNECTION_CLOSING)
    uv_close((uv_handle_t *)&connection->pipe, on_closed);
  enter_state(connection, CONNECTION_CLOSING);
}

// A client that has gone needs no reply, so a failure is like a success.
static void on_written(uv_write_t *write, int status) {
  (void)status;
  hang_up(write->handle->data);
}

static void reply_if_ready(struct connection *connection) {
  json_t *reply = request_answer(connection->request);
  if (!reply)
    return;
  struct bytes line = message_line(reply, &connection->arena);
  json_decref(reply);
  enter_state(connection, CONNECTION_WRITING);
  uv_buf_t part = {.base = (char *)line.data, .len = line.size};
  if (uv_write(&connection->write, (uv_stream_t *)&connection->pipe, &part, 1, on_written))
    hang_up(connection);
}

static uid_t user_of(const struct connection *connection) {
  int descriptor = -1;
  struct ucred peer = {.uid = (uid_t)-1};
  uv_fileno((const uv_handle_t *)&connection->pipe, &descriptor);
  getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
  return peer.uid;
}

static void on_allocate(uv_handle_t *pipe, size_t suggested_size, uv_buf_t *room) {
  (void)suggested_size;
  struct connection *connection = pipe->data;
  room->base = (char *)connection->line + connection->line_size;
  room->len = REQUEST_SIZE_LIMIT + 1 - connection->line_size;
}

// The end of the input ends a line too, and so does a failure.
static void on_read(uv_stream_t *pipe, ssize_t count, const uv_buf_t *room) {
  struct connection *connection = pipe->data;
  if (count >= 0) {
    const char *end = memchr(room->base, '\n', (size_t)count);
    connection->line_size += (size_t)(end ? end + 1 - room->base : count);
    if (!end && connection->line_size <= REQUEST_SIZE_LIMIT)
      return;
  }
  uv_read_stop(pipe);
  enter_state(connection, CONNECTION_ANSWERING);
  connection->request =
      request_begin(pipe->loop->data, (struct bytes){connection->line, connection->line_size},
                    user_of(connection), &connection->arena);
  reply_if_ready(connection);
}

static void on_tick(uv_timer_t *ticker) {
  struct service *service = ticker->loop->data;
  vector_each (connection, service->listener) {
    bool is_clients_turn =
        connection->state == CONNECTION_READING || connection->state == CONNECTION_WRITING;
    if (is_clients_turn && ++connection->ticks > PATIENCE_TICKS)
      hang_up(connection);
    else if (connection->state == CONNECTION_ANSWERING && request_is_due(connection->request))
      reply_if_ready(connection);
  }
  admit_newcomer(service);
}

static void accept_into(struct listener *listener, struct connection *connection) {
  *connection = (struct connection){.state = CONNECTION_READING};
  connection->line = arena_array(&connection->arena, REQUEST_SIZE_LIMIT + 1, 1);
  uv_stream_t *pipe = (uv_stream_t *)&connection->pipe;
  uv_pipe_init(listener->socket.loop, &connection->pipe, false);
  pipe->data = connection;
  listener->has_newcomer = false;
  if (uv_accept((uv_stream_t *)&listener->socket, pipe) ||
      uv_read_start(pipe, on_allocate, on_read))
    hang_up(connection);
  if (!uv_is_active((uv_handle_t *)&listener->ticker))
    uv_timer_start(&listener->ticker, on_tick, TICK_MILLISECONDS, TICK_MILLISECONDS);
}

// If there is no room, the slowest client makes some, unless one is leaving anyway.
static void admit_newcomer(struct service *service) {
  struct listener *listener = service->listener;
  if (!listener->has_newcomer || service->stopping)
    return;
  struct connection *slowest = listener->items;
  bool one_is_leaving = false;
  vector_each (connection, listener) {
    if (connection->state == CONNECTION_FREE) {
      accept_into(listener, connection);
      return;
    }
    one_is_leaving |= connection->state == CONNECTION_CLOSING;
    if (connection->ticks > slowest->ticks)
      slowest = connection;
  }
  if (!one_is_leaving && slowest->ticks > CROWDED_PATIENCE_TICKS)
    hang_up(slowest);
}

static void on_connection(uv_stream_t *socket, int status) {
  struct service *service = socket->loop->data;
  service->listener->has_newcomer = !status;
  // Descriptors or memory are short. libuv tries again at once, and would spin.
  if (status)
    usleep(SHORTAGE_PAUSE_MICROSECONDS);
  admit_newcomer(service);
}

static size_t affordable_connections(void) {
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_NOFILE, &limit);
  return max_u64(min_u64(limit.rlim_cur / DESCRIPTORS_PER_CONNECTION, MOST_CONNECTIONS), 1);
}

bool listener_start(struct service *service, struct error *error) {
  const char *path = service->settings->socket;
  struct listener *listener = service->listener = arena_new(&service->arena, struct listener);
  listener->count = affordable_connections();
  listener->items = arena_new_array(&service->arena, struct connection, listener->count);
  uv_timer_init(&service->loop, &listener->ticker);
  uv_pipe_init(&service->loop, &listener->socket, false);
  // uv_pipe_bind() would cut a long path short, and leave the socket open to others for a moment.
  int descriptor = socket_bind(path, service->settings->group, error);
  if (descriptor < 0)
    return false;
  int status = uv_pipe_open(&listener->socket, descriptor);
  if (status)
    close(descriptor);
  else
    status = uv_listen((uv_stream_t *)&listener->socket, SOMAXCONN, on_connection);
  if (status)
    unlink(path);
  return !status || fail(error, "cannot listen at %s: %s", path, uv_strerror(status));
}

void listener_review(struct service *service) {
  vector_each (connection, service->listener) {
    if (connection->state == CONNECTION_ANSWERING)
      reply_if_ready(connection);
    else if (connection->state == CONNECTION_READING && service->stopping)
      hang_up(connection);
  }
}

bool listener_is_busy(const struct service *service) {
  vector_each (connection, service->listener)
    if (connection->state != CONNECTION_FREE)
      return true;
  return false;
}
