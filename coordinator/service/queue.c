#include "coordinator/service/queue.h"

#include <fcntl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <unistd.h>

enum {
  APPLICATION_ID = 0x42465251, // "BFRQ"
  QUEUE_VERSION = 1,
  BUSY_MILLISECONDS = 10000,
  CRASH_LIMIT = 3,
  LINES_AT_ONCE = 1000,
};

// All SQL here keeps to what SQLite 3.26 knows, which RHEL 8 has.
static const char tables[] =
    "CREATE TABLE job (id INTEGER PRIMARY KEY AUTOINCREMENT, token TEXT UNIQUE,"
    " state TEXT NOT NULL DEFAULT 'queued', manifest TEXT NOT NULL, text TEXT NOT NULL,"
    " output TEXT NOT NULL, report TEXT NOT NULL, user INTEGER NOT NULL, retrain INTEGER NOT NULL,"
    " submitted INTEGER NOT NULL, started INTEGER, finished INTEGER, exit_status INTEGER,"
    " attempts INTEGER NOT NULL DEFAULT 0, crashes INTEGER NOT NULL DEFAULT 0,"
    " cancelling INTEGER NOT NULL DEFAULT 0);"
    "CREATE INDEX job_by_state ON job (state, output, id);"
    "CREATE TABLE line (job INTEGER NOT NULL REFERENCES job ON DELETE CASCADE,"
    " number INTEGER NOT NULL, time INTEGER NOT NULL, severity TEXT NOT NULL,"
    " text TEXT NOT NULL, PRIMARY KEY (job, number)) WITHOUT ROWID;";

// A queue of release 0.1.0 lacks this table, and that release passes over it.
static const char success_table[] =
    "CREATE TABLE IF NOT EXISTS success (manifest TEXT PRIMARY KEY, finished INTEGER NOT NULL);";

#define NOW "CAST(strftime('%s') AS INTEGER)"
#define INSERT_LINE(severity, text)                                                                \
  "INSERT INTO line SELECT id, 1 + ifnull((SELECT max(number) FROM line WHERE job = id), 0), " NOW \
  ", " severity ", " text " FROM job "

struct queue {
  pthread_mutex_t lock; // Held for each query(), and so for each transaction.
  sqlite3 *database;
  json_int_t keep;
};

static void bind_values(sqlite3_stmt *statement, const json_t *values) {
  for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++) {
    const json_t *value = json_array_get(values, (size_t)i);
    if (json_is_integer(value))
      sqlite3_bind_int64(statement, i + 1, json_integer_value(value));
    else if (json_is_string(value))
      sqlite3_bind_text(statement, i + 1, json_string_value(value), -1, SQLITE_STATIC);
  }
}

static json_t *read_row(sqlite3_stmt *statement) {
  json_t *row = json_object();
  for (int i = 0; i < sqlite3_column_count(statement); i++) {
    json_t *value = json_null();
    if (sqlite3_column_type(statement, i) == SQLITE_INTEGER)
      value = json_integer(sqlite3_column_int64(statement, i));
    else if (sqlite3_column_type(statement, i) == SQLITE_TEXT)
      value = json_string((const char *)sqlite3_column_text(statement, i));
    json_object_set_new(row, sqlite3_column_name(statement, i), value);
  }
  return row;
}

// Runs the statements with ?1, ?2... taken from the array `values`, which it releases, and returns
// all their rows. A failure rolls an open transaction back.
static json_t *query(struct queue *queue, const char *sql, json_t *values, struct error *error) {
  json_t *rows = json_array();
  int status = SQLITE_DONE;
  pthread_mutex_lock(&queue->lock);
  while (*sql && status == SQLITE_DONE) {
    sqlite3_stmt *statement = NULL;
    status = sqlite3_prepare_v2(queue->database, sql, -1, &statement, &sql);
    if (status == SQLITE_OK) {
      bind_values(statement, values);
      while ((status = sqlite3_step(statement)) == SQLITE_ROW)
        json_array_append_new(rows, read_row(statement));
    }
    if (status != SQLITE_DONE)
      error_set(error, "the queue cannot be used: %s", sqlite3_errmsg(queue->database));
    sqlite3_finalize(statement);
  }
  if (status != SQLITE_DONE && !sqlite3_get_autocommit(queue->database))
    sqlite3_exec(queue->database, "ROLLBACK", NULL, NULL, NULL);
  pthread_mutex_unlock(&queue->lock);
  json_decref(values);
  if (status == SQLITE_DONE)
    return rows;
  json_decref(rows);
  return NULL;
}

static bool execute(struct queue *queue, const char *sql, json_t *values, struct error *error) {
  json_t *rows = query(queue, sql, values, error);
  bool executed = rows != NULL;
  json_decref(rows);
  return executed;
}

// Gives the first column of the first row.
static bool query_number(struct queue *queue, const char *sql, json_t *values, json_int_t *number,
                         struct error *error) {
  json_t *rows = query(queue, sql, values, error);
  if (!rows)
    return false;
  *number = json_integer_value(json_object_iter_value(json_object_iter(json_array_get(rows, 0))));
  json_decref(rows);
  return true;
}

// Every commit survives the process. What a client was promised must survive a power cut too, and
// waits for the disk; a line of a log need not.
#define PROMISE(sql)                                                                               \
  "PRAGMA synchronous = FULL; BEGIN IMMEDIATE;" sql "COMMIT; PRAGMA synchronous = NORMAL;"

// Changes nothing in a file that is not a queue of this version.
static bool check_format(struct queue *queue, struct arena *arena, struct error *error) {
  json_int_t objects = 0;
  json_int_t application = 0;
  json_int_t version = 0;
  if (!query_number(queue, "SELECT count(*) FROM sqlite_master", NULL, &objects, error) ||
      !query_number(queue, "PRAGMA application_id", NULL, &application, error) ||
      !query_number(queue, "PRAGMA user_version", NULL, &version, error))
    return false;
  if (!objects) {
    const char *sql =
        arena_format(arena, PROMISE("%s PRAGMA application_id = %d; PRAGMA user_version = %d;"),
                     tables, APPLICATION_ID, QUEUE_VERSION);
    return execute(queue, sql, NULL, error);
  }
  if (application != APPLICATION_ID)
    return fail(error, "this database is not a queue of bfarm's");
  if (version != QUEUE_VERSION)
    return fail(error, "the queue has version %lld, but this bfarm knows only version %d", version,
                QUEUE_VERSION);
  return true;
}

static bool open_database(struct queue *queue, const char *path, struct arena *arena,
                          struct error *error) {
  // Whoever can write the queue can run commands. SQLite's other files copy this one's mode.
  int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (descriptor < 0)
    return fail_errno(error, "cannot open");
  close(descriptor);
  if (sqlite3_open_v2(path, &queue->database, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK)
    return fail(error, "%s", sqlite3_errmsg(queue->database));
  sqlite3_busy_timeout(queue->database, BUSY_MILLISECONDS);
  return check_format(queue, arena, error) &&
         execute(queue, "PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON;", NULL, error) &&
         execute(queue, success_table, NULL, error);
}

struct queue *queue_open(const char *path, json_int_t keep, struct arena *arena,
                         struct error *error) {
  struct queue *queue = arena_new(arena, struct queue);
  *queue = (struct queue){.lock = PTHREAD_MUTEX_INITIALIZER, .keep = keep};
  if (open_database(queue, path, arena, error))
    return queue;
  error_prefix(error, "%s", path);
  queue_close(queue);
  return NULL;
}

void queue_close(struct queue *queue) {
  if (queue)
    sqlite3_close(queue->database);
}

// clang-format off
bool queue_recover(struct queue *queue, bool crashed, struct error *error) {
  static const char sql[] = PROMISE(
      "UPDATE job SET crashes = crashes + ?1 WHERE state = 'running';"
      "UPDATE job SET state = 'cancelled', exit_status = 1, finished = " NOW
      " WHERE state = 'running' AND cancelling;"
      INSERT_LINE("'error'", "'the service crashed ' || crashes || ' times during this job'")
      " WHERE state = 'running' AND crashes >= ?2;"
      "UPDATE job SET state = 'failed', exit_status = 1, finished = " NOW
      " WHERE state = 'running' AND crashes >= ?2;"
      INSERT_LINE("'warning'", "'the service ended during this job, which will be resumed'")
      " WHERE state = 'running';"
      "UPDATE job SET state = 'queued' WHERE state = 'running';");
  return execute(queue, sql, json_pack("[ii]", crashed, CRASH_LIMIT), error);
}

bool queue_add(struct queue *queue, const struct job_order *order, job_id *id,
               struct error *error) {
  static const char sql[] = PROMISE(
      "INSERT INTO job (token, manifest, text, output, report, user, retrain, submitted)"
      " SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, " NOW
      " WHERE NOT EXISTS (SELECT 1 FROM job WHERE token = ?1);"
      "SELECT ifnull((SELECT id FROM job WHERE token = ?1), last_insert_rowid());");
  json_t *values = json_pack("[s?ssssIi]", order->token, order->manifest,
                             order->text, order->output, order->report,
                             order->user, order->retrain);
  return query_number(queue, sql, values, id, error);
}

bool queue_claim(struct queue *queue, json_t **job, struct error *error) {
  // Jobs with one output run in order, one at a time. A suspect waits until nothing runs, and
  // nothing starts before it or beside it, so that a further crash is known to be its own.
#define IS_NEXT "id = (SELECT id FROM job AS next WHERE state = 'queued' AND NOT EXISTS" \
      "   (SELECT 1 FROM job WHERE state IN ('queued', 'running') AND output = next.output" \
      "    AND id < next.id) ORDER BY crashes = 0, id LIMIT 1)" \
      " AND NOT EXISTS (SELECT 1 FROM job AS other WHERE other.state = 'running'" \
      "   AND other.crashes + job.crashes > 0)"
  static const char sql[] =
      "BEGIN IMMEDIATE;"
      "SELECT id, manifest, text, retrain FROM job WHERE " IS_NEXT ";"
      "UPDATE job SET state = 'running', attempts = attempts + 1, started = " NOW
      " WHERE " IS_NEXT "; COMMIT;";
  json_t *rows = query(queue, sql, NULL, error);
  if (!rows)
    return false;
  *job = json_incref(json_array_get(rows, 0));
  json_decref(rows);
  return true;
}

bool queue_finish(struct queue *queue, job_id id, int exit_status, struct error *error) {
  // The job itself is kept whatever its age, for those who are waiting for it.
#define FORGOTTEN "id IN (SELECT id FROM job WHERE finished IS NOT NULL" \
                  " ORDER BY finished DESC, id DESC LIMIT -1 OFFSET ?3 - 1)"
  static const char sql[] = PROMISE(
      "INSERT OR REPLACE INTO success SELECT manifest, max(finished) FROM"
      " (SELECT manifest, finished FROM job WHERE state = 'succeeded' AND " FORGOTTEN
      "  UNION ALL SELECT manifest, finished FROM success) GROUP BY manifest;"
      "DELETE FROM job WHERE " FORGOTTEN ";"
      "UPDATE job SET exit_status = ?2, finished = " NOW ", state = CASE WHEN ?2 = 0"
      " THEN 'succeeded' WHEN cancelling THEN 'cancelled' ELSE 'failed' END WHERE id = ?1;");
  return execute(queue, sql, json_pack("[IiI]", id, exit_status, queue->keep), error);
}

bool queue_cancel(struct queue *queue, job_id id, struct error *error) {
  static const char sql[] = PROMISE(
      "UPDATE job SET cancelling = 1 WHERE id = ?1 AND finished IS NULL;"
      "UPDATE job SET state = 'cancelled', exit_status = 1, finished = " NOW
      " WHERE id = ?1 AND state = 'queued';");
  return execute(queue, sql, json_pack("[I]", id), error);
}
// clang-format on

#define SELECT_JOBS                                                                                \
  "SELECT id, state, manifest, output, report, user, submitted, started, finished, attempts,"      \
  " exit_status FROM job "

json_t *queue_jobs(struct queue *queue, job_id id, struct error *error) {
  return query(queue, id ? SELECT_JOBS "WHERE id = ?1" : SELECT_JOBS "ORDER BY id",
               json_pack("[I]", id), error);
}

json_t *queue_lines(struct queue *queue, job_id id, json_int_t after, struct error *error) {
  return query(queue,
               "SELECT number, time, severity, text FROM line WHERE job = ?1 AND number > ?2"
               " ORDER BY number LIMIT ?3",
               json_pack("[IIi]", id, after, LINES_AT_ONCE), error);
}

json_t *queue_states(struct queue *queue, struct error *error) {
  return query(queue,
               "SELECT state, count(*) AS count, min(submitted) AS oldest FROM job GROUP BY state",
               NULL, error);
}

json_t *queue_successes(struct queue *queue, struct error *error) {
  return query(
      queue,
      "SELECT manifest, max(finished) AS finished FROM (SELECT manifest, finished FROM success"
      " UNION ALL SELECT manifest, finished FROM job WHERE state = 'succeeded')"
      " GROUP BY manifest ORDER BY manifest",
      NULL, error);
}

bool queue_log(struct queue *queue, job_id id, const char *severity, const char *text,
               struct error *error) {
  return execute(queue, INSERT_LINE("?2", "?3") "WHERE id = ?1",
                 json_pack("[Iss]", id, severity, text), error);
}
