#include "coordinator/trial/libraries.h"

#include <string.h>

#include "common/base/numbers.h"
#include "common/elf/image.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/files/walk.h"

enum {
  CONFIGURATION_SIZE_LIMIT = 1 << 20,
  MOST_CONFIGURATION_FILES = 256, // They may include one another.
};

struct search {
  const char *root;
  struct arena *arena;
  uint16_t machine;
  text_vector system_folders;
  unsigned configuration_files;
  text_vector seen; // Names, which ld.so loads once each.
  text_vector *libraries;
  text_vector *missing;
};

// What one image asks of the loader.
struct needs {
  text_vector names;
  text_vector rpath; // Its dependencies inherit these, unlike the next.
  text_vector runpath;
  const char *interpreter;
  uint16_t machine;
};

static bool add_once(struct arena *arena, text_vector *texts, const char *text) {
  vector_each (known, texts)
    if (!strcmp(*known, text))
      return false;
  vector_push(arena, texts, text);
  return true;
}

static void read_configuration(void *context, const struct resolution *file, bool named);

static void ignore_problem(void *context, const char *path, const struct error *reason) {
  (void)context, (void)path, (void)reason;
}

static void include_configuration(struct search *search, const char *pattern) {
  struct walk walk = {search->root, {0}, search, read_configuration, .problem = ignore_problem};
  walk_pattern(&walk, "etc", pattern);
}

// ld.so.conf has folders, comments and "include GLOB".
static void read_configuration(void *context, const struct resolution *file, bool named) {
  struct search *search = context;
  struct bytes content;
  struct error ignored;
  (void)named;
  if (++search->configuration_files > MOST_CONFIGURATION_FILES ||
      !file_read(search->arena, path_join(search->arena, search->root, file->path),
                 CONFIGURATION_SIZE_LIMIT, &content, &ignored))
    return;
  char *rest = (char *)content.data;
  for (char *line; (line = strsep(&rest, "\n"));) {
    line[strcspn(line, "#")] = '\0';
    const char *word = strtok_r(line, " \t\r", &line);
    if (word && strcmp(word, "include") != 0)
      add_once(search->arena, &search->system_folders, word);
    else
      while (word && (word = strtok_r(NULL, " \t\r", &line)))
        include_configuration(search, word);
  }
}

static void add_folders(struct arena *arena, text_vector *folders, const char *list,
                        const char *origin) {
  static const char *const origin_marks[] = {"$ORIGIN", "${ORIGIN}"};
  char *rest = arena_text(arena, list);
  for (const char *folder; (folder = strsep(&rest, ":"));) {
    for (size_t i = 0; i < COUNT_OF(origin_marks); i++)
      if (!strncmp(folder, origin_marks[i], strlen(origin_marks[i])))
        folder = arena_format(arena, "/%s%s", origin, folder + strlen(origin_marks[i]));
    if (*folder == '/')
      vector_push(arena, folders, folder);
  }
}

static bool read_needs(const struct search *search, const char *path, struct needs *needs,
                       struct error *error) {
  struct arena *arena = search->arena;
  struct image image;
  if (!image_open(path_join(arena, search->root, path), &image, error))
    return false;
  *needs = (struct needs){.machine = image.header.e_machine};
  uint64_t strings = 0;
  image_dynamic_value(&image, DT_STRTAB, &strings);
  vector_each (tag, &image.dynamic) {
    const char *text = string_at(image_bytes_at(&image, strings), tag->d_un.d_val);
    if (text && tag->d_tag == DT_NEEDED)
      vector_push(arena, &needs->names, arena_text(arena, text));
    if (text && (tag->d_tag == DT_RPATH || tag->d_tag == DT_RUNPATH))
      add_folders(arena, tag->d_tag == DT_RPATH ? &needs->rpath : &needs->runpath, text,
                  path_folder(arena, path));
  }
  const Elf64_Phdr *segment = image_segment_of_type(&image, PT_INTERP);
  const char *interpreter = segment ? string_at(image_bytes_at(&image, segment->p_vaddr), 0) : NULL;
  needs->interpreter = arena_text(arena, interpreter ? path_name(interpreter) : "");
  image_close(&image);
  return true;
}

static void follow_needs(struct search *search, struct needs needs, const text_vector *inherited);

static bool try_folders(struct search *search, const text_vector *folders, const char *name,
                        const text_vector *inherited) {
  vector_each (folder, folders) {
    const char *path = path_join(search->arena, *folder, name);
    struct resolution file;
    struct needs needs;
    struct error ignored;
    if (!path_resolve(search->arena, search->root, path, &file) ||
        !read_needs(search, file.path, &needs, &ignored) || needs.machine != search->machine)
      continue;
    // The link by soname still leads to the library after an upgrade.
    add_once(search->arena, search->libraries, file.links.count ? file.links.items[0] : file.path);
    follow_needs(search, needs, inherited);
    return true;
  }
  return false;
}

static void follow_needs(struct search *search, struct needs needs, const text_vector *inherited) {
  if (needs.runpath.count)
    needs.rpath.count = 0;
  vector_append(search->arena, &needs.rpath, inherited->items, inherited->count);
  const text_vector *own = needs.runpath.count ? &needs.runpath : &needs.rpath;
  add_once(search->arena, &search->seen, needs.interpreter);
  // Breadth first, as ld.so goes: a name is claimed before any dependency can ask for it.
  text_vector names = {0};
  vector_each (name, &needs.names)
    if (add_once(search->arena, &search->seen, *name))
      vector_push(search->arena, &names, *name);
  vector_each (name, &names)
    if (!try_folders(search, own, *name, &needs.rpath) &&
        !try_folders(search, &search->system_folders, *name, &needs.rpath))
      add_once(search->arena, search->missing, *name);
}

static void add_folder_of(void *context, const struct resolution *file, bool named) {
  struct search *search = context;
  (void)named;
  add_once(search->arena, &search->system_folders, path_folder(search->arena, file->path));
}

// ld.so's built-in folders vary with the distribution. Debian's hold a libc, whatever their name.
static void find_system_folders(struct search *search) {
  static const char *const usual[] = {"lib64", "usr/lib64", "lib", "usr/lib"};
  struct walk walk = {search->root, {0}, search, add_folder_of, .problem = ignore_problem};
  include_configuration(search, "ld.so.conf");
  for (size_t i = 0; i < COUNT_OF(usual); i++) {
    walk_pattern(&walk, usual[i], "*-linux-*/libc.so.6");
    vector_push(search->arena, &search->system_folders,
                arena_format(search->arena, "/%s", usual[i]));
  }
}

bool find_libraries(const char *root, const char *program, struct arena *arena,
                    text_vector *libraries, text_vector *missing, struct error *error) {
  struct search search = {.root = root, .arena = arena, .libraries = libraries, .missing = missing};
  struct needs needs;
  if (!read_needs(&search, program, &needs, error))
    return false;
  search.machine = needs.machine;
  find_system_folders(&search);
  follow_needs(&search, needs, &(text_vector){0});
  return true;
}
