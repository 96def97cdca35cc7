#include "coordinator/image/debug_file.h"

#include <errno.h>

#include "common/base/cursor.h"
#include "common/elf/debug_data.h"
#include "common/model/debug_task.h"
#include "coordinator/files/path.h"
#include "coordinator/store/site.h"

#define DEBUG_FOLDER "usr/lib/debug"

struct debug_link {
  const char *name; // NULL if there is no link.
  uint32_t checksum;
};

static struct debug_link read_link(const struct image *image) {
  const struct section *section = image_section_named(image, DEBUG_LINK_SECTION);
  if (!section)
    return (struct debug_link){0};
  struct cursor cursor = cursor_over(section->bytes, DEBUG_LINK_SECTION);
  struct debug_link link = {.name = cursor_text(&cursor)};
  cursor_seek(&cursor, align_up(cursor.offset, DEBUG_LINK_ALIGNMENT));
  link.checksum = cursor_u32(&cursor);
  return cursor.failed || !*link.name || strchr(link.name, '/') ? (struct debug_link){0} : link;
}

static text_vector places_to_look(const struct image *image, const char *path,
                                  struct debug_link link, struct arena *arena) {
  text_vector places = {0};
  if (image->build_id.size)
    vector_push(arena, &places,
                path_join(arena, DEBUG_FOLDER, debug_path_for(arena, image->build_id)));
  if (!link.name)
    return places;
  const char *folder = path_folder(arena, path);
  const char *folders[] = {folder, path_join(arena, folder, ".debug"),
                           path_join(arena, DEBUG_FOLDER, folder)};
  for (size_t i = 0; i < COUNT_OF(folders); i++)
    vector_push(arena, &places, path_join(arena, folders[i], link.name));
  return places;
}

static bool belongs_to(const struct image *debug, const struct image *image, struct debug_link link,
                       struct error *error) {
  uint32_t checksum;
  bool matches = image->build_id.size
                     ? bytes_equal(debug->build_id, image->build_id)
                     : debug_link_checksum(debug->file.descriptor, &checksum, error) &&
                           checksum == link.checksum;
  return matches || fail(error, "it belongs to another build");
}

static bool open_if_fitting(const char *path, const struct image *image, struct debug_link link,
                            struct image *debug, struct error *error) {
  if (!image_open(path, debug, error))
    return false;
  if (belongs_to(debug, image, link, error))
    return true;
  image_close(debug);
  return false;
}

bool debug_file_find(const struct image *image, const char *root, const char *path,
                     struct arena *arena, struct debug_file *found, struct error *error) {
  struct debug_link link = read_link(image);
  text_vector places = places_to_look(image, path, link, arena);
  *found = (struct debug_file){0};
  vector_each (place, &places) {
    struct resolution resolved;
    bool exists = path_resolve(arena, root, *place, &resolved);
    if (!exists && is_mishap(errno))
      return fail_errno(error, "cannot look for the debug file %s", *place);
    // A link may bear the name of the image itself.
    if (!exists || !strcmp(resolved.path, path))
      continue;
    const char *candidate = path_join(arena, root, resolved.path);
    if (open_if_fitting(candidate, image, link, &found->image, error)) {
      found->path = candidate;
      found->place = resolved.path;
      found->objection = NULL;
      return true;
    }
    if (is_mishap(error->cause))
      return fail_within(error, "the debug file %s", *place);
    found->objection =
        arena_format(arena, "the debug file %s is not used: %s", *place, error->text);
  }
  return true;
}

void debug_file_close(struct debug_file *file) {
  if (file->path)
    image_close(&file->image);
  file->path = NULL;
}

// Fails only on a mishap.
static bool try_shared(const char *root, const char *place, struct bytes build_id,
                       struct arena *arena, struct image_name *shared, struct error *error) {
  struct resolution resolved;
  if (!path_resolve(arena, root, place, &resolved))
    return !is_mishap(errno) || fail_errno(error, "cannot look for the dwz file %s", place);
  const char *path = path_join(arena, root, resolved.path);
  struct image file;
  if (!image_open_sections(path, &file, error))
    return !is_mishap(error->cause) || fail_within(error, "the dwz file %s", place);
  if (bytes_equal(file.build_id, build_id))
    *shared = (struct image_name){path, debug_file_identity(&file)};
  image_close(&file);
  return true;
}

// The link holds a name, which may count from the folder of the file at `path`, and a build-id.
static bool find_shared(const struct image *file, const char *root, const char *path,
                        struct arena *arena, struct image_name *shared, struct error *error) {
  const struct section *section = image_section_named(file, SHARED_LINK_SECTION);
  if (!section)
    return true;
  struct cursor cursor = cursor_over(section->bytes, SHARED_LINK_SECTION);
  const char *name = cursor_text(&cursor);
  struct bytes build_id = cursor_bytes(&cursor, cursor_left(&cursor));
  if (cursor.failed || !build_id.size)
    return true;
  const char *places[] = {path_join(arena, path_folder(arena, path), name),
                          path_join(arena, DEBUG_FOLDER, debug_path_for(arena, build_id))};
  for (size_t i = 0; i < COUNT_OF(places) && !shared->path; i++)
    if (!try_shared(root, places[i], build_id, arena, shared, error))
      return false;
  return true;
}

static bool find_separate(const struct image_job *job, struct arena *arena,
                          struct debug_file *found, struct error *error) {
  const struct given_file *given = &job->given_debug_file;
  if (!given->tree)
    return debug_file_find(job->image, job->root, job->path, arena, found, error);
  const char *path = path_join(arena, given->tree, given->path);
  if (!open_if_fitting(path, job->image, read_link(job->image), &found->image, error))
    return fail_within(error, "its debug file from another package");
  found->path = path;
  found->place = given->path;
  return true;
}

bool debug_file_for(const struct image_job *job, struct arena *arena, struct debug_file *found,
                    struct error *error) {
  *found = (struct debug_file){0};
  if (has_dwarf(job->image))
    return find_shared(job->image, job->root, job->path, arena, &found->shared, error);
  if (!find_separate(job, arena, found, error))
    return false;
  const char *root = job->given_debug_file.tree ? job->given_debug_file.tree : job->root;
  if (!found->path || find_shared(&found->image, root, found->place, arena, &found->shared, error))
    return true;
  debug_file_close(found);
  return false;
}

static bool add_digest_of(const char *path, struct digest *digest, struct error *error) {
  struct mapped_file file;
  if (!file_map(path, &file, error))
    return false;
  struct digest both[2] = {*digest};
  bool done = file_digest(file.descriptor, &both[1], error);
  file_unmap(&file);
  *digest = digest_of((struct bytes){(const uint8_t *)both, sizeof both});
  return done;
}

bool debug_file_digest(const struct image_job *job, struct digest *digest, struct error *error) {
  struct arena arena = {0};
  struct debug_file file;
  bool done = debug_file_for(job, &arena, &file, error);
  *digest = file.objection ? digest_of(text_bytes(file.objection)) : (struct digest){0};
  if (file.path)
    done = file_digest(file.image.file.descriptor, digest, error) ||
           fail_within(error, "its debug file");
  if (done && file.shared.path)
    done = add_digest_of(file.shared.path, digest, error) || fail_within(error, "its dwz file");
  debug_file_close(&file);
  arena_release(&arena);
  return done;
}
