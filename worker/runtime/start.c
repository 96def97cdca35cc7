// The start of an instrumented image: find $BFARM_PROFILE_DIR, unless the process has privileges
// that its caller lacks, and share the counters there. Until then they are private zeros, so code
// that runs earlier, such as an ifunc resolver, counts harmlessly.
#include "common/profile/runtime_parameters.h"
#include "worker/runtime/counts.h"
#include "worker/runtime/system.h"

#define SETTING "BFARM_PROFILE_DIR="
#define NO_PAGE UINTPTR_MAX
#define EVERY_PAGE (UINTPTR_MAX - 1)

enum {
  SETTING_LENGTH = sizeof SETTING - 1,
  // Types of auxiliary values are below this, and addresses are not.
  AUXILIARY_TYPES = 4096,
  READ_SIZE = 512,
  SMALLEST_PAGE = 4096,
  MOST_SETTINGS = 1 << 16,
  NO_ACTION = -1,
  SIGNAL_SET_SIZE = 8,
};

struct auxiliary {
  uintptr_t type;
  uintptr_t value;
};

extern const struct runtime_parameters runtime_parameters __attribute__((visibility("hidden")));

// Called by the architecture's entry code, with the stack pointer that it found.
// Returns the address to go on to, or zero to return.
uintptr_t runtime_start(int argc, char **argv, char **envp, uintptr_t *stack);

static uintptr_t place(int64_t distance) {
  return (uintptr_t)&runtime_parameters + (uintptr_t)distance;
}

static void count_into(const char *folder) {
  if (folder && *folder)
    share_counters(folder, (const struct counts_header *)place(runtime_parameters.front),
                   (void *)place(runtime_parameters.counters), runtime_parameters.counters_size);
}

// The vector follows the first environment, in which unsetenv() may have left several nulls.
static struct auxiliary *auxiliary_after(char **environment) {
  uintptr_t *word = (uintptr_t *)environment;
  while (!*word || *word >= AUXILIARY_TYPES)
    word++;
  return (struct auxiliary *)word;
}

static bool is_privileged(const struct auxiliary *vector) {
  for (; vector->type != AT_NULL; vector++)
    if (vector->type == AT_SECURE)
      return vector->value;
  return true;
}

static const char *value_if_ours(const char *setting) {
  size_t matched = 0;
  while (matched < SETTING_LENGTH && setting[matched] == SETTING[matched])
    matched++;
  return matched == SETTING_LENGTH ? setting + matched : NULL;
}

static const char *find_folder(char **environment) {
  for (; *environment; environment++)
    if (value_if_ours(*environment))
      return value_if_ours(*environment);
  return NULL;
}

static bool is_auxiliary(const struct auxiliary *vector) {
  bool has_page_size = false;
  bool has_entry = false;
  for (; vector->type != AT_NULL; vector++) {
    if (vector->type >= AUXILIARY_TYPES)
      return false;
    has_page_size |= vector->type == AT_PAGESZ;
    has_entry |= vector->type == AT_ENTRY;
  }
  return has_page_size && has_entry;
}

// An entry point may also be called as a function: klibc's shared library takes it for `main`. A
// process starts with a count, that many pointers to strings further up, and a null. Each word is
// read only if all before it fit.
static bool is_initial_stack(uintptr_t *stack) {
  uintptr_t count = stack[0];
  if (!count || count > INT32_MAX)
    return false;
  for (uintptr_t i = 1; i <= count; i++)
    if (stack[i] <= (uintptr_t)(stack + count))
      return false;
  return !stack[count + 1] && is_auxiliary(auxiliary_after((char **)(stack + count + 2)));
}

static void start_as_entry(uintptr_t *stack) {
  char **environment = (char **)(stack + 1 + stack[0] + 1);
  struct auxiliary *vector = auxiliary_after(environment);
  // ld.so learns that it is being run as a program by finding its own _start here.
  for (struct auxiliary *entry = vector; entry->type != AT_NULL; entry++)
    if (entry->type == AT_ENTRY && entry->value == place(runtime_parameters.start))
      entry->value = place(runtime_parameters.next);
  if (!is_privileged(vector))
    count_into(find_folder(environment));
}

// `*page` is one that is known to be readable. The kernel copies a set of signals before it rejects
// the action. Sandboxes allow this call, since glibc makes it, and do not log what it points to.
static bool is_readable(const void *address, uintptr_t *page) {
  uintptr_t own = (uintptr_t)address / SMALLEST_PAGE;
  if (*page == EVERY_PAGE || own == *page)
    return true;
  if (!own || call(SYS_SIGPROCMASK, NO_ACTION, own * SMALLEST_PAGE, 0, SIGNAL_SET_SIZE) == -EFAULT)
    return false;
  *page = own;
  return true;
}

static bool is_readable_word(const void *word, uintptr_t *page) {
  return !((uintptr_t)word % sizeof(uintptr_t)) && is_readable(word, page);
}

static bool is_readable_text(const char *text, uintptr_t *page) {
  for (; is_readable(text, page); text++)
    if (!*text)
      return true;
  return false;
}

// What the kernel has put on the first stack.
struct first_stack {
  char **environment;
  const struct auxiliary *vector;
  uintptr_t top; // All from the vector up to here can be read.
};

// glibc passes initializers the arguments. musl loads libraries that were linked with glibc too,
// and passes whatever is in the registers. Those do not by chance fit each other, as glibc's do
// until a variable is added.
static bool find_first_stack(int argc, char **argv, char **envp, struct first_stack *first) {
  uintptr_t *word = (uintptr_t *)argv + argc;
  uintptr_t page = argc > 0 && (char **)word + 1 == envp ? EVERY_PAGE : NO_PAGE;
  if (argc < 0 || !argv || !is_readable_word(word, &page) || *word)
    return false;
  first->environment = (char **)word + 1;
  while (is_readable_word(++word, &page) && (!*word || *word >= AUXILIARY_TYPES))
    continue;
  first->vector = (const struct auxiliary *)word;
  first->top = 0;
  for (; is_readable_word(word, &page) && *word < AUXILIARY_TYPES &&
         is_readable_word(word + 1, &page);
       word += 2) {
    if (*word == AT_EXECFN)
      first->top = word[1];
    if (*word == AT_NULL)
      return is_auxiliary(first->vector);
  }
  return false;
}

static const char *find_folder_in_doubt(char **environment, const struct first_stack *first) {
  uintptr_t page = environment == first->environment ? EVERY_PAGE : NO_PAGE;
  uintptr_t text_page = NO_PAGE;
  for (size_t i = 0;
       i < MOST_SETTINGS && is_readable_word(&environment[i], &page) && environment[i]; i++) {
    uintptr_t address = (uintptr_t)environment[i];
    bool is_first = address > (uintptr_t)first->vector && address < first->top;
    if ((is_first || is_readable_text(environment[i], &text_page)) && value_if_ours(environment[i]))
      return value_if_ours(environment[i]);
  }
  return NULL;
}

// dlopen gives all initializers the array that `environ` was at its start, which an earlier one's
// setenv may have freed. The first array is always there, but its strings may have been freed after
// a putenv, or overwritten by a server's title.
static void start_as_initializer(char **environment, const struct first_stack *first) {
  const char *folder = environment ? find_folder_in_doubt(environment, first) : NULL;
  if (!folder && environment != first->environment)
    folder = find_folder_in_doubt(first->environment, first);
  if (folder && !is_privileged(first->vector))
    count_into(folder);
}

static bool is_privileged_by_proc(void) {
  long file = call(SYS_OPENAT, AT_FDCWD, "/proc/self/auxv", O_CLOEXEC);
  if (file < 0)
    return true;
  struct auxiliary entry = {AT_NULL, 0};
  while (entry.type != AT_SECURE && call(SYS_READ, file, &entry, sizeof entry) == sizeof entry)
    continue;
  close_file(file);
  return entry.type != AT_SECURE || entry.value;
}

// Reads zero-terminated settings until it has the whole of ours.
static bool read_setting(long file, char *setting, size_t room) {
  char chunk[READ_SIZE];
  size_t length = 0;
  bool matches = true;
  for (long size; (size = call(SYS_READ, file, chunk, sizeof chunk)) > 0;) {
    for (long i = 0; i < size; i++) {
      matches &= length < room && (length >= SETTING_LENGTH || chunk[i] == SETTING[length]);
      if (matches)
        setting[length++] = chunk[i];
      if (chunk[i])
        continue;
      if (matches)
        return true;
      length = 0;
      matches = true;
    }
  }
  return false;
}

// Not inlined, so that only this path needs the stack for a whole path name.
__attribute__((noinline)) static void start_from_proc(void) {
  long file = call(SYS_OPENAT, AT_FDCWD, "/proc/self/environ", O_CLOEXEC);
  if (file < 0)
    return;
  char setting[SETTING_LENGTH + PATH_MAX];
  bool found = read_setting(file, setting, sizeof setting);
  close_file(file);
  if (found && !is_privileged_by_proc())
    count_into(setting + SETTING_LENGTH);
}

uintptr_t runtime_start(int argc, char **argv, char **envp, uintptr_t *stack) {
  struct first_stack first;
  if (runtime_parameters.environment_place == ENVIRONMENT_ON_STACK && is_initial_stack(stack))
    start_as_entry(stack);
  else if (runtime_parameters.environment_place == ENVIRONMENT_IN_ARGUMENTS &&
           find_first_stack(argc, argv, envp, &first))
    start_as_initializer(envp, &first);
  else
    start_from_proc();
  return runtime_parameters.next ? place(runtime_parameters.next) : 0;
}
