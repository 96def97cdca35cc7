#include "coordinator/source/container/changes.h"

#include <limits.h>

#include "coordinator/files/path.h"

enum {
  MOST_HEADER_BYTES = 512 << 20, // In memory. That is some three million files.
};

RECORD_TYPE(extended_attribute, TEXT_FIELD(extended_attribute, name),
            BYTES_FIELD(extended_attribute, value));
RECORD_TYPE(file_header, TEXT_FIELD(file_header, path), UNSIGNED_FIELD(file_header, mode),
            UNSIGNED_FIELD(file_header, user), UNSIGNED_FIELD(file_header, group),
            TEXT_FIELD(file_header, user_name), TEXT_FIELD(file_header, group_name),
            UNSIGNED_FIELD(file_header, seconds), UNSIGNED_FIELD(file_header, nanoseconds),
            RECORDS_FIELD(file_header, attributes, extended_attribute_type));
RECORD_TYPE(kept_headers, RECORDS_FIELD(kept_headers, headers, file_header_type));

struct lister {
  struct arena *arena;
  struct arena scratch;
  uint64_t used; // Of memory.
};

void add_ways_to(const struct packed_image *image, const char *folder, struct arena *arena,
                 text_vector *paths) {
  for (size_t i = 0; i <= image->hard_links.count; i++) {
    const char *name = i ? image->hard_links.items[i - 1] : image->path;
    for (name = path_inside(name, folder); name && *name; name = path_folder(arena, name))
      vector_push(arena, paths, name);
  }
}

struct change_budget change_budget_for(const struct bundle *bundle) {
  return (struct change_budget){layer_allowance(bundle), MOST_HEADER_BYTES};
}

static const char *keep_text(struct lister *lister, const char *text) {
  lister->used += text ? strlen(text) : 0;
  return text && *text ? arena_text(lister->arena, text) : NULL;
}

// The first two hold a hash of the old content. The others steer overlayfs, and in the new layer
// one on a folder could hide all that the lower layers have there.
static bool is_to_be_kept(const char *attribute) {
  return strcmp(attribute, "security.ima") != 0 && strcmp(attribute, "security.evm") != 0 &&
         !bytes_start_with(text_bytes(attribute), "trusted.overlay.") &&
         !bytes_start_with(text_bytes(attribute), "user.overlay.");
}

// An archive may give each in two notations.
static void read_attributes(struct lister *lister, struct archive_entry *entry,
                            struct file_header *header) {
  const char *name = NULL;
  const void *value = NULL;
  size_t size = 0;
  struct table seen = {0};
  archive_entry_xattr_reset(entry);
  while (archive_entry_xattr_next(entry, &name, &value, &size) == ARCHIVE_OK) {
    if (!*name || !is_to_be_kept(name) || (*table_put(&seen, table_key_of(text_bytes(name), 0)))++)
      continue;
    lister->used += sizeof(struct extended_attribute) + size;
    vector_push(lister->arena, &header->attributes,
                {keep_text(lister, name), bytes_copy(lister->arena, (struct bytes){value, size})});
  }
  table_free(&seen);
  vector_sort_by_text(&header->attributes);
}

// libarchive escapes such characters in the name of an attribute, and no runtime undoes that.
static bool has_odd_attribute(const struct file_header *header) {
  vector_each (attribute, &header->attributes)
    for (const unsigned char *next = (const unsigned char *)attribute->name; *next; next++)
      if (*next <= ' ' || *next > '~' || *next == '%' || *next == '=')
        return true;
  return false;
}

// In tar's own notation, which most runtimes ignore. libarchive then takes the mode from the list,
// and not from the header. One that is an extended attribute is no trouble.
static bool has_access_list(struct archive_entry *entry) {
  return archive_entry_acl_types(entry);
}

static bool keep_path(struct lister *lister, const char *name, const char **path,
                      struct error *error) {
  if (strlen(name) >= PATH_MAX)
    return fail(error, "a layer has too long a path: %.200s", name);
  const char *tidy = packed_path(&lister->scratch, name);
  if (!tidy)
    return fail(error, "a layer's path %s leads outside the root", name);
  *path = *tidy ? keep_text(lister, tidy) : "";
  arena_release(&lister->scratch);
  return true;
}

static bool read_change(struct lister *lister, struct archive_entry *entry, struct change *change,
                        struct error *error) {
  *change = (struct change){{.mode = archive_entry_mode(entry),
                             .user = (uint32_t)archive_entry_uid(entry),
                             .group = (uint32_t)archive_entry_gid(entry),
                             .user_name = keep_text(lister, archive_entry_uname(entry)),
                             .group_name = keep_text(lister, archive_entry_gname(entry)),
                             .seconds = (uint64_t)archive_entry_mtime(entry),
                             .nanoseconds = (uint32_t)archive_entry_mtime_nsec(entry)},
                            .size = (uint64_t)archive_entry_size(entry),
                            .target = keep_text(lister, archive_entry_symlink(entry))};
  const char *same_as = archive_entry_hardlink(entry);
  lister->used += sizeof *change;
  read_attributes(lister, entry, &change->header);
  change->is_inimitable = has_odd_attribute(&change->header) || has_access_list(entry);
  if (change->target && strlen(change->target) >= PATH_MAX)
    return fail(error, "a layer's link has too long a target: %.200s", change->target);
  return keep_path(lister, archive_entry_pathname(entry), &change->header.path, error) &&
         (!same_as || keep_path(lister, same_as, &change->same_as, error));
}

bool read_changes(struct bundle *bundle, const struct layer *layer, struct change_budget *budget,
                  change_vector *changes, struct error *error) {
  struct layer_reader reader;
  struct lister lister = {.arena = &bundle->arena};
  struct archive_entry *entry = NULL;
  bool sound = layer_open(&reader, bundle, layer, &budget->bytes, error);
  for (struct change change; sound && (sound = layer_next(&reader, &entry, error)) && entry;) {
    sound =
        read_change(&lister, entry, &change, error) &&
        (lister.used <= budget->header_bytes ||
         fail(error, "the list of its files exceeds the limit of %d MiB", MOST_HEADER_BYTES >> 20));
    vector_push(lister.arena, changes, change);
  }
  budget->header_bytes -= min_u64(lister.used, budget->header_bytes);
  layer_close(&reader);
  arena_release(&lister.scratch);
  return sound;
}

void fill_entry(const struct file_header *header, struct archive_entry *entry) {
  archive_entry_clear(entry);
  archive_entry_copy_pathname(entry, header->path);
  archive_entry_set_mode(entry, header->mode);
  archive_entry_set_uid(entry, header->user);
  archive_entry_set_gid(entry, header->group);
  archive_entry_copy_uname(entry, header->user_name);
  archive_entry_copy_gname(entry, header->group_name);
  archive_entry_set_mtime(entry, (time_t)header->seconds, header->nanoseconds);
  vector_each (attribute, &header->attributes)
    archive_entry_xattr_add_entry(entry, attribute->name, attribute->value.data,
                                  attribute->value.size);
}
