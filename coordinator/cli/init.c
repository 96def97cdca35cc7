// `bfarm init`: writes a starter manifest.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/numbers.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/start.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/manifest/placeholder.h"
#include "coordinator/text/json.h"
#include "coordinator/trial/libraries.h"

#define USUAL_PATH "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

struct starter {
  const char *given_root;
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
  const char *obstacle; // Why commands run outside the tree, if there is a tree and they do.
  const char *preamble; // For each command that was given.
  text_vector warnings;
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

static bool has_tree(const struct starter *starter) {
  return starter->root[1];
}

// Such a path leads nowhere once the tree is "/".
static bool names_tree_from_outside(const struct starter *starter, const char *command) {
  const char *given = starter->given_root;
  bool is_far = *given == '/' || bytes_start_with(text_bytes(given), "../");
  return command && (strstr(command, starter->root) || (is_far && strstr(command, given)));
}

// Why commands cannot run inside the tree, or NULL.
static const char *find_obstacle(const struct starter *starter) {
  if (!runs_in_chroot(starter->root, "bin/sh"))
    return "the tree has no /bin/sh that runs here";
  vector_each (program, &starter->programs)
    if (!runs_in_chroot(starter->root, *program))
      return "a program does not run with the tree alone";
  bool is_named = names_tree_from_outside(starter, starter->train) ||
                  names_tree_from_outside(starter, starter->check) ||
                  names_tree_from_outside(starter, starter->measure);
  return is_named ? "one of them names the tree by its path on this machine" : NULL;
}

static const char *start_of(struct starter *starter, const char *program) {
  struct arena *arena = &starter->arena;
  return starter->obstacle ? start_from_outside(starter->root, program, &starter->libraries, arena)
                           : quoted_for_shell(arena, path_join(arena, "/", program));
}

// Outside the tree, a variable is enough only for programs that use this machine's loader.
static void plan_commands(struct starter *starter) {
  struct arena *arena = &starter->arena;
  starter->obstacle = has_tree(starter) ? find_obstacle(starter) : NULL;
  if (!starter->obstacle || !starter->libraries.count)
    return;
  bool is_plain = true;
  vector_each (program, &starter->programs) {
    if (start_kind_of(starter->root, *program) == START_PLAINLY)
      continue;
    is_plain = false;
    vector_push(arena, &starter->warnings,
                arena_format(arena,
                             "commands will run outside the tree, since %s; for its libraries to "
                             "be used, they must start the program as: %s",
                             starter->obstacle, start_of(starter, *program)));
  }
  if (is_plain)
    starter->preamble = arena_format(
        arena, "export %s; ", library_path_setting(starter->root, &starter->libraries, arena));
}

static json_t *list_of(struct starter *starter, const char *command) {
  if (!command)
    return json_array();
  return json_pack(
      "[o]", json_from_text(arena_format(&starter->arena, "%s%s", starter->preamble, command)));
}

static json_t *compose(struct starter *starter) {
  json_t *images = json_array();
  json_t *train = list_of(starter, starter->train);
  vector_each (program, &starter->programs) {
    json_array_append_new(images, json_from_text(*program));
    const char *placeholder =
        arena_format(&starter->arena, PLACEHOLDER_MARK " with typical work: %s ...",
                     start_of(starter, *program));
    if (!starter->train)
      json_array_append_new(train, json_from_text(placeholder));
  }
  vector_each (library, &starter->libraries)
    json_array_append_new(images, json_from_text(*library));
  json_t *chroot = has_tree(starter) && !starter->obstacle ? json_true() : NULL;
  return json_pack("{s:o, s:o*, s:o, s:o, s:o, s:o, s:s}", "root", json_from_text(starter->root),
                   "chroot", chroot, "images", images, "train", train, "check",
                   list_of(starter, starter->check), "measure", list_of(starter, starter->measure),
                   "output", "optimized");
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
    puts("Replace the placeholder in \"train\" with typical work, since only what it runs gets "
         "faster.\nPut tests in \"check\", and work to be timed in \"measure\".");
  if (has_tree(starter) && !starter->obstacle)
    puts("Commands run inside the tree, and see it as /.");
  printf("Then run: bfarm submit %s\n", quoted_for_shell(&starter->arena, file));
  return true;
}

static bool start(struct starter *starter, const text_vector *names) {
  starter->current = path_absolute(&starter->arena, "");
  if (!starter->current)
    return fail_errno(&starter->error, "cannot tell the current folder");
  starter->root = path_canonical(&starter->arena,
                                 path_join(&starter->arena, starter->current, starter->given_root));
  vector_each (name, names)
    if (!add_program(starter, *name))
      return false;
  vector_each (name, &starter->missing)
    vector_push(&starter->arena, &starter->warnings,
                arena_format(&starter->arena, "cannot find the library %s", *name));
  texts_sort(&starter->libraries);
  plan_commands(starter);
  terminal_warnings(&starter->warnings);
  return write_manifest(starter);
}

int init_main(int argc, char **argv) {
  struct starter starter = {.given_root = "/", .file = "manifest.json", .preamble = ""};
  const struct command_option options[] = {
      {"output", 'o', "FILE", "Write FILE, or - for standard output (default: manifest.json)",
       .text = &starter.file},
      {"root", 0, "FOLDER", "Find the programs in this tree, and run them there (default: /)",
       .text = &starter.given_root},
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
