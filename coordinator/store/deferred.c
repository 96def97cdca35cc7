#include "coordinator/store/deferred.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "common/wire/record.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"

#define FOLDER_NAME "deferred"

enum {
  DEFERRAL_VERSION = 1,
  SIZE_LIMIT = 16 << 20,
};

struct further_name {
  const char *path;
  bool is_hard_link;
};

struct deferral {
  uint32_t version;
  struct publication publication;
  VECTOR(struct further_name) names;
};

RECORD_TYPE(further_name, TEXT_FIELD(further_name, path),
            UNSIGNED_FIELD(further_name, is_hard_link));
RECORD_TYPE(publication, TEXT_FIELD(publication, source),
            RECORD_FIELD(publication, input, file_version_type), TEXT_FIELD(publication, path),
            TEXT_FIELD(publication, debug_path), PLAIN_FIELD(publication, content));
RECORD_TYPE(deferral, UNSIGNED_FIELD(deferral, version),
            RECORD_FIELD(deferral, publication, publication_type),
            RECORDS_FIELD(deferral, names, further_name_type));

static const char *folder_of(const struct site *site, struct part part, struct arena *arena) {
  return arena_format(arena, "%s/" FOLDER_NAME "%s", site->folder, part_suffix(part, arena));
}

static bool move_staged(const char *staged, const char *path, struct error *error) {
  return (staged && !rename(staged, path)) ||
         (staged ? fail_errno(error, "cannot write %s", path)
                 : fail(error, "its output changed or could not be read; run the batch again"));
}

const char *defer_publication(const struct site *site, const struct publication *publication,
                              struct arena *arena, struct error *error) {
  const char *folder = folder_of(site, site->turns.part, arena);
  // Closed to others, as staged files may be set-uid.
  if (mkdir(folder, S_IRWXU) && errno != EEXIST) {
    error_set_errno(error, "cannot make the folder %s", folder);
    return NULL;
  }
  struct deferral deferral = {DEFERRAL_VERSION, .publication = *publication};
  vector_each (path, &publication->hard_links)
    vector_push(arena, &deferral.names, {*path, true});
  vector_each (path, &publication->links)
    vector_push(arena, &deferral.names, {*path, false});
  struct buffer packed = {.arena = arena};
  record_pack_sealed(&deferral_type, &deferral, &packed);
  const char *name = digest_name(arena, digest_of(buffer_bytes(&packed)));
  const char *path = path_join(arena, folder, name);
  bool done =
      move_staged(publication->staged, arena_format(arena, "%s.output", path), error) &&
      (!publication->debug_path ||
       move_staged(publication->staged_debug, arena_format(arena, "%s.debug", path), error)) &&
      file_replace(path, buffer_bytes(&packed), error);
  return done ? name : NULL;
}

bool deferred_read(const struct site *site, struct part part, const char *name, struct arena *arena,
                   struct publication *publication, struct error *error) {
  const char *path = path_join(arena, folder_of(site, part, arena), path_name(name));
  struct bytes packed;
  struct deferral deferral = {0};
  if (!file_read(arena, path, SIZE_LIMIT, &packed, error))
    return fail_within(error, "%s", path);
  if (!record_unpack_sealed(&deferral_type, packed, arena, &deferral) ||
      deferral.version != DEFERRAL_VERSION || !deferral.publication.path)
    return fail(error, "%s is damaged", path);
  *publication = deferral.publication;
  vector_each (further, &deferral.names)
    if (further->is_hard_link)
      vector_push(arena, &publication->hard_links, further->path);
    else
      vector_push(arena, &publication->links, further->path);
  publication->staged = arena_format(arena, "%s.output", path);
  publication->staged_debug = arena_format(arena, "%s.debug", path);
  return true;
}

void deferred_clear(const struct site *site) {
  struct arena arena = {0};
  const char *own = folder_of(site, site->turns.part, &arena);
  const char *division = arena_format(&arena, "-of-%" PRIu64, site->turns.part.count);
  text_vector names;
  folder_list(&arena, site->folder, &names);
  vector_each (name, &names) {
    const char *path = path_join(&arena, site->folder, *name);
    const char *end = strstr(*name, "-of-");
    if (bytes_start_with(text_bytes(*name), FOLDER_NAME ".part-") && end &&
        (!strcmp(path, own) || strcmp(end, division) != 0))
      folder_remove(path);
  }
  arena_release(&arena);
}
