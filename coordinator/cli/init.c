// `bfarm init`: writes a starter manifest.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/numbers.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/text/json.h"
#include "coordinator/trial/libraries.h"

#define USUAL_PATH "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

struct starter {
  const char *root;
  const char *file;
  const char *train;
  const char *check;
  const char *measure;
  bool force;
  struct arena arena;
  const char *current; // The working folder.
  text_vector programs;
  text_vector libraries;
  text_vector missing;
  struct error error;
};

static bool find_file(struct starter *starter, const char *path, struct resolution *file) {
  const char *absolute = path_join(&starter->arena, starter->current, path);
  const char *inside = path_inside(absolute, starter->root);
  return ((inside && path_resolve(&starter->arena, starter->root, inside, file)) ||
          path_resolve(&starter->arena, starter->root, path, file)) &&
         S_ISREG(file->status.st_mode);
}

// As a shell would, and failing that in the working folder.
static bool find_program(struct starter *starter, const char *name, struct resolution *file) {
  const char *search_path = starter->root[1] || !getenv("PATH") ? USUAL_PATH : getenv("PATH");
  char *rest = strchr(name, '/') ? NULL : arena_text(&starter->arena, search_path);
  for (const char *folder; (folder = strsep(&rest, ":"));)
    if (find_file(starter, path_join(&starter->arena, folder, name), file))
      return true;
  return find_file(starter, name, file) || fail(&starter->error, "there is no such program");
}

static bool add_program(struct starter *starter, const char *name) {
  struct resolution file;
  if (!find_program(starter, name, &file) ||
      !find_libraries(starter->root, file.path, &starter->arena, &starter->libraries,
                      &starter->missing, &starter->error))
    return fail_within(&starter->error, "%s", name);
  // Some programs, such as clang++, act on the name that they are called by.
  vector_push(&starter->arena, &starter->programs,
              file.links.count ? file.links.items[0] : file.path);
  return true;
}

static const char *quoted_for_shell(struct arena *arena, const char *word) {
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-";
  if (!word[strspn(word, plain)])
    return word;
  const char *quoted = "";
  for (; *word; word++)
    quoted = *word == '\'' ? arena_format(arena, "%s'\\''", quoted)
                           : arena_format(arena, "%s%c", quoted, *word);
  return arena_format(arena, "'%s'", quoted);
}

static json_t *compose(struct starter *starter) {
  struct arena *arena = &starter->arena;
  json_t *images = json_array();
  json_t *train = json_array();
  json_t *check = json_array();
  json_t *measure = json_array();
  texts_sort(&starter->libraries);
  vector_each (program, &starter->programs) {
    json_array_append_new(images, json_from_text(*program));
    const char *path = quoted_for_shell(arena, path_join(arena, starter->root, *program));
    if (!starter->train)
      json_array_append_new(train, json_from_text(arena_format(arena, "%s --help || true", path)));
  }
  vector_each (library, &starter->libraries)
    json_array_append_new(images, json_from_text(*library));
  if (starter->train)
    json_array_append_new(train, json_from_text(starter->train));
  if (starter->check)
    json_array_append_new(check, json_from_text(starter->check));
  if (starter->measure)
    json_array_append_new(measure, json_from_text(starter->measure));
  return json_pack("{s:o, s:o, s:o, s:o, s:o, s:s}", "root", json_from_text(starter->root),
                   "images", images, "train", train, "check", check, "measure", measure, "output",
                   "optimized");
}

static bool write_manifest(struct starter *starter) {
  json_t *manifest = compose(starter);
  const char *text = arena_format(&starter->arena, "%s\n",
                                  printable_json(&starter->arena, manifest, JSON_INDENT(2)));
  json_decref(manifest);
  if (!strcmp(starter->file, "-"))
    return (fputs(text, stdout) >= 0 && !fflush(stdout)) ||
           fail_errno(&starter->error, "cannot write");
  struct stat status;
  if (!lstat(starter->file, &status) && !(starter->force && S_ISREG(status.st_mode)))
    return fail(&starter->error,
                "%s exists; choose another file with -o, or replace it with --force",
                starter->file);
  if (!file_replace(starter->file, text_bytes(text), &starter->error))
    return false;
  const char *file = printable_text(&starter->arena, starter->file);
  printf("Wrote %s, with %zu program%s and %zu shared librar%s.\n", file, starter->programs.count,
         starter->programs.count == 1 ? "" : "s", starter->libraries.count,
         starter->libraries.count == 1 ? "y" : "ies");
  if (!starter->train)
    puts("Put typical work in \"train\", since only what it runs gets faster, tests in "
         "\"check\",\nand work to be timed in \"measure\".");
  printf("Then run: bfarm submit %s\n", quoted_for_shell(&starter->arena, file));
  return true;
}

static bool start(struct starter *starter, const text_vector *names) {
  starter->current = path_absolute(&starter->arena, "");
  if (!starter->current)
    return fail_errno(&starter->error, "cannot tell the current folder");
  starter->root =
      path_canonical(&starter->arena, path_join(&starter->arena, starter->current, starter->root));
  vector_each (name, names)
    if (!add_program(starter, *name))
      return false;
  vector_each (name, &starter->missing)
    *name = arena_format(&starter->arena, "cannot find the library %s", *name);
  terminal_warnings(&starter->missing);
  return write_manifest(starter);
}

int init_main(int argc, char **argv) {
  struct starter starter = {.root = "/", .file = "manifest.json"};
  const struct command_option options[] = {
      {"output", 'o', "FILE", "Write FILE, or - for standard output (default: manifest.json)",
       .text = &starter.file},
      {"root", 0, "FOLDER", "Look for programs and libraries in this tree (default: /)",
       .text = &starter.root},
      {"train", 0, "COMMAND", "A shell command that does typical work", .text = &starter.train},
      {"check", 0, "COMMAND", "A shell command that fails if an output is wrong",
       .text = &starter.check},
      {"measure", 0, "COMMAND", "A shell command to time before and after",
       .text = &starter.measure},
      {"force", 'f', NULL, "Replace the file if it exists", .flag = &starter.force},
  };
  const struct command_syntax syntax = {
      .name = "init",
      .operands = "PROGRAM...",
      .description = "Writes a starter manifest for the programs and their shared libraries.",
      .options = options,
      .option_count = COUNT_OF(options),
      .fewest_operands = 1,
      .most_operands = SIZE_MAX,
  };
  text_vector names;
  int status = EXIT_USAGE;
  if (arguments_parse(&syntax, argc, argv, &names, &status) && !start(&starter, &names)) {
    terminal_error("%s", starter.error.text);
    status = EXIT_USAGE;
  }
  arena_release(&starter.arena);
  return status;
}
