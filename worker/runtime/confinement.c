#include "worker/runtime/confinement.h"

#include "worker/runtime/system.h"

enum {
  READ_SIZE = 512,
  VALUE_SIZE = 32,
};

// A text to look for in a file, whose first character does not recur in it.
struct field {
  const char *key;
  size_t matched;
  size_t length;
  char value[VALUE_SIZE]; // What follows the key, without leading spaces.
};

static void expect(struct field *field, const char *key) {
  field->key = key;
  field->matched = field->length = 0;
  field->value[0] = '\0';
}

static bool is_found(const struct field *field) {
  return !field->key[field->matched];
}

static void feed(struct field *field, char next) {
  if (!is_found(field)) {
    field->matched = next == field->key[field->matched] ? field->matched + 1 : next == *field->key;
  } else if (field->length + 1 < VALUE_SIZE && (field->length || next != ' ')) {
    field->value[field->length++] = next;
    field->value[field->length] = '\0';
  }
}

// Returns zero, or minus an error number.
static long read_fields(const char *path, struct field *fields, size_t count) {
  long file = call(SYS_OPENAT, AT_FDCWD, path, O_CLOEXEC);
  if (file < 0)
    return file;
  char chunk[READ_SIZE];
  long size;
  while ((size = call(SYS_READ, file, chunk, sizeof chunk)) > 0)
    for (long i = 0; i < size; i++)
      for (size_t j = 0; j < count; j++)
        feed(&fields[j], chunk[i]);
  close_file(file);
  return size;
}

static bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

static uint64_t number_at(const char *text) {
  uint64_t number = 0;
  for (; is_digit(*text); text++)
    number = number * 10 + (uint64_t)(*text - '0');
  return number;
}

static uint64_t second_number_at(const char *text) {
  while (is_digit(*text))
    text++;
  return *text ? number_at(text + 1) : 0;
}

// systemd's filters kill, and it needs no no_new_privs to install them.
static bool is_service(void) {
  struct field unit;
  expect(&unit, ".service");
  return !read_fields("/proc/self/cgroup", &unit, 1) && is_found(&unit);
}

// A program that confines itself sets no_new_privs first. Container runtimes and bfarm's tracer do
// not, and their filters allow all calls on files. Filters belong to threads, which Linux before
// 3.17 does not show. Without /proc there is no sign of any.
struct confinement find_confinement(void) {
  enum {
    USER,
    FILTER,
    NO_NEW_PRIVILEGES,
    FIELDS
  };
  struct field status[FIELDS];
  expect(&status[USER], "\nUid:\t");
  expect(&status[FILTER], "\nSeccomp:\t");
  expect(&status[NO_NEW_PRIVILEGES], "\nNoNewPrivs:\t");
  long result = read_fields("/proc/thread-self/status", status, FIELDS);
  if (result == -ENOENT)
    result = read_fields("/proc/self/status", status, FIELDS);
  if (result && result != -ENOENT)
    return (struct confinement){FREEDOM_NONE, 0};
  if (number_at(status[FILTER].value) &&
      (status[NO_NEW_PRIVILEGES].value[0] != '0' || is_service()))
    return (struct confinement){FREEDOM_BASIC, second_number_at(status[USER].value)};
  return (struct confinement){FREEDOM_FULL, (uint64_t)call(SYS_GETEUID)};
}

bool may_write(enum freedom freedom, uint64_t size) {
  if (freedom == FREEDOM_FULL) {
    uint64_t limits[2] = {0, 0};
    return !call(SYS_PRLIMIT, 0, RLIMIT_FSIZE, 0, limits) && size <= limits[0];
  }
  struct field limit;
  expect(&limit, "\nMax file size");
  return !read_fields("/proc/self/limits", &limit, 1) &&
         (limit.value[0] == 'u' || size <= number_at(limit.value)); // As in "unlimited".
}
