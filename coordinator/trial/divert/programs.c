#include "coordinator/trial/divert/programs.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "coordinator/files/path.h"
#include "coordinator/trial/divert/stage.h"

#define BLANKS " \t"

enum {
  // Both are the kernel's.
  HEAD_SIZE = 256,
  MOST_SCRIPTS = 4,
};

union head {
  Elf64_Ehdr elf;
  char text[HEAD_SIZE + 1];
};

struct launch {
  const struct stop *stop;
  struct route route; // To the file that the kernel is to run.
  bool is_diverted;
  union head heads[MOST_SCRIPTS + 1];
  // What scripts put in place of the first argument, last word first.
  const char *words[2 * MOST_SCRIPTS + 1];
  size_t word_count;
  char loader[PATH_MAX]; // Empty if there is none, or if the kernel finds the right one.
  off_t loader_header;
};

static const char *file_of(const struct route *route) {
  return route->substitute ? route->substitute : route->spot.real;
}

static bool find_loader(int file, const Elf64_Ehdr *elf, struct launch *launch) {
  for (size_t i = 0; i < elf->e_phnum; i++) {
    Elf64_Phdr header;
    launch->loader_header = (off_t)(elf->e_phoff + i * sizeof header);
    if (pread(file, &header, sizeof header, launch->loader_header) != sizeof header)
      return false;
    if (header.p_type == PT_INTERP && header.p_filesz < PATH_MAX)
      return pread(file, launch->loader, header.p_filesz, (off_t)header.p_offset) > 0;
  }
  return false;
}

static bool is_elf(const union head *head) {
  return !memcmp(head->elf.e_ident, ELFMAG, SELFMAG);
}

static bool is_native(const union head *head) {
  return head->elf.e_ident[EI_CLASS] == ELFCLASS64 && head->elf.e_machine == own_elf_machine;
}

static void read_head(struct launch *launch, union head *head) {
  mode_t mode = launch->route.spot.status.st_mode;
  bool can_run = S_ISREG(mode) && mode & (S_IXUSR | S_IXGRP | S_IXOTH);
  int file = can_run ? open(file_of(&launch->route), O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0)
    return;
  route_note_opening(launch->stop, &launch->route);
  if (read(file, head->text, HEAD_SIZE) > 0 && is_elf(head) && is_native(head))
    find_loader(file, &head->elf, launch);
  close(file);
}

// Returns the interpreter, or NULL if this is no script.
static const char *add_interpreter(struct launch *launch, char *line) {
  if (strncmp(line, "#!", 2) != 0)
    return NULL;
  char *end = strchrnul(line, '\n');
  while (strchr(BLANKS, end[-1]))
    end--;
  *end = '\0';
  char *interpreter = line + 2 + strspn(line + 2, BLANKS);
  char *gap = interpreter + strcspn(interpreter, BLANKS);
  if (!*interpreter)
    return NULL;
  if (*gap)
    launch->words[launch->word_count++] = gap + strspn(gap, BLANKS);
  *gap = '\0';
  return launch->words[launch->word_count++] = interpreter;
}

static bool follow_scripts(struct launch *launch) {
  for (union head *head = launch->heads;; head++) {
    launch->is_diverted |= launch->route.is_diverted;
    read_head(launch, head);
    // Its calls have other numbers, and would reach the real root.
    if (is_elf(head) && !is_native(head) && stop_has_own_root(launch->stop))
      return stop_fail(launch->stop, ENOEXEC);
    if (head == launch->heads + MOST_SCRIPTS)
      return *head->text != '#' || stop_fail(launch->stop, ELOOP);
    const char *interpreter = add_interpreter(launch, head->text);
    if (!interpreter)
      return true;
    if (!route_find(launch->stop, AT_FDCWD, interpreter, true, USE_READ, &launch->route))
      return false;
  }
}

static bool divert_loader(struct launch *launch) {
  const struct stop *stop = launch->stop;
  struct route route;
  if (!*launch->loader)
    return true;
  if (!route_find(stop, AT_FDCWD, launch->loader, true, USE_READ, &route))
    return false;
  launch->is_diverted |= route.is_diverted;
  path_format(launch->loader, "%s", route.is_diverted ? route.spot.real : "");
  route_note_opening(stop, &route);
  return !route.substitute ||
         stage_substitute(stop->diversion->stage, route.spot.path, route.substitute,
                          launch->loader) ||
         stop_fail(stop, errno);
}

static bool count_arguments(struct tracee *tracee, uint64_t list, size_t *count) {
  *count = 0;
  for (uint64_t pointer = list; pointer; *count += pointer != 0)
    if (!tracee_read(tracee, list + *count * sizeof pointer, &pointer, sizeof pointer))
      return false;
  return true;
}

// Pointers take whole words, so those that are passed one after another make a list.
static bool pass_arguments(const struct launch *launch, uint64_t *list) {
  struct tracee *tracee = launch->stop->tracee;
  uint64_t old_list = *list;
  uint64_t words[COUNT_OF(launch->words)];
  size_t count = 0;
  if (!count_arguments(tracee, old_list, &count) ||
      !tracee_reserve(tracee, (count + 1) * sizeof *words + sizeof *launch))
    return false;
  for (size_t i = 0; i < launch->word_count; i++) {
    const char *word = launch->words[launch->word_count - 1 - i];
    if (!tracee_pass(tracee, word, strlen(word) + 1, &words[i]))
      return false;
  }
  uint64_t place = 0;
  bool passed = tracee_pass(tracee, words, launch->word_count * sizeof *words, list);
  for (uint64_t i = 1, pointer; passed && i < count; i++)
    passed = tracee_read(tracee, old_list + i * sizeof pointer, &pointer, sizeof pointer) &&
             tracee_pass(tracee, &pointer, sizeof pointer, &place);
  return passed && tracee_pass(tracee, &(uint64_t){0}, sizeof place, &place);
}

bool divert_program(const struct stop *stop, const struct call *call, int folder,
                    const char *path) {
  struct tracee *tracee = stop->tracee;
  struct launch launch = {stop, .word_count = 1};
  struct route *route = &launch.route;
  char script[PATH_MAX];
  if (!route_find(stop, folder, path, call_follows(call, tracee->arguments), USE_READ, route))
    return false;
  path_format(script, "%s", folder == AT_FDCWD ? path : route->spot.path);
  launch.words[0] = script;
  if (!follow_scripts(&launch) || !divert_loader(&launch))
    return false;
  if (!launch.is_diverted)
    return tracee_leave_call(tracee);
  const struct staging staging = {route->spot.path, file_of(route), route->substitute,
                                  *launch.loader ? launch.loader : NULL, launch.loader_header};
  if (S_ISREG(route->spot.status.st_mode) &&
      !stage_file(stop->diversion->stage, &staging, path_name(path), route->spot.real))
    return stop_fail(stop, errno);
  if (call->flags != NO_ARGUMENT)
    tracee->arguments[call->flags] &= ~(uint64_t)AT_SYMLINK_NOFOLLOW;
  return (launch.word_count == 1 || pass_arguments(&launch, &tracee->arguments[call->path + 1])) &&
         tracee_pass(tracee, route->spot.real, strlen(route->spot.real) + 1,
                     &tracee->arguments[call->path]) &&
         tracee_change_call(tracee);
}
