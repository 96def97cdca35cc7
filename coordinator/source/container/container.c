#include "coordinator/source/container/container.h"

#include <fnmatch.h>

#include "coordinator/files/path.h"
#include "coordinator/source/container/layer.h"

enum {
  MOST_PEEKED_FILES = 8,
  LARGEST_PEEKED_FILE = 64 << 10,
};

static bool has_digest_before(const char *name, const char *ending, struct arena *arena) {
  int length = (int)strcspn(name, "./");
  return !fnmatch(ending, name + length, 0) &&
         is_content_digest(arena_format(arena, USUAL_ALGORITHM "%.*s", length, name));
}

// Whether only an image archive would have a file of this name.
static bool is_telling(const char *name, struct arena *arena) {
  return !strcmp(name, LAYOUT_NAME) ||
         (path_inside(name, "blobs") && digest_in_name(name, arena)) ||
         has_digest_before(name, "/layer.tar", arena) || has_digest_before(name, "/VERSION", arena);
}

// Many other things have a manifest.json.
static bool has_listing(struct bundle *bundle) {
  struct bundled_file *listing = bundle_find(bundle, LISTING_NAME);
  struct error ignored;
  return listing && bundle_parse(bundle, listing, &ignored) &&
         json_object_get(json_array_get(listing->document, 0), "Layers");
}

// The lists come last, so an archive that was cut short is known by the names before them.
static bool is_image_archive(const char *path) {
  struct bundle bundle;
  struct error error;
  bool is_doubtful = !bundle_open(&bundle, path, &error) || bundle_find(&bundle, LISTING_NAME);
  // It must not pass for some other tar archive through the machine's trouble.
  bool is_one = bundle.descriptor < 0 || has_listing(&bundle);
  vector_each (file, &bundle.files)
    is_one = is_one || is_telling((*file)->name, &bundle.arena) ||
             (is_doubtful && (has_digest_before((*file)->name, ".json", &bundle.arena) ||
                              has_digest_before((*file)->name, ".tar*", &bundle.arena)));
  bundle_close(&bundle);
  return is_one;
}

static bool is_called(const char *path, const char *pattern) {
  return !fnmatch(pattern, path_name(path), 0);
}

static bool recognize(const char *path, struct bytes start) {
  (void)start;
  return is_called(path, "*.tar") && is_image_archive(path);
}

// Only its start is looked at, since nothing compressed can be skipped.
static bool starts_as_image(struct archive *tar) {
  struct arena arena = {0};
  struct archive_entry *entry = NULL;
  bool is_one = false;
  for (unsigned i = 0; i < MOST_PEEKED_FILES && !archive_read_next_header(tar, &entry); i++) {
    const char *name = archive_entry_pathname(entry);
    name = name ? packed_path(&arena, name) : NULL;
    is_one = name && (is_telling(name, &arena) || has_digest_before(name, ".tar*", &arena));
    if (is_one || archive_entry_size(entry) > LARGEST_PEEKED_FILE)
      break;
  }
  arena_release(&arena);
  return is_one;
}

static bool is_compressed_image(const char *path) {
  struct archive *tar = archive_read_new();
  bool is_one = tar && support_compressions(tar) && !archive_read_support_format_tar(tar) &&
                !archive_read_open_filename(tar, path, PACKAGE_BLOCK_SIZE) &&
                archive_filter_code(tar, 0) != ARCHIVE_FILTER_NONE && starts_as_image(tar);
  archive_read_free(tar);
  return is_one;
}

static const char *explain(const char *path, bool is_named) {
  if (is_called(path, LAYOUT_NAME))
    return "a container image must be one file; pack its folder with: tar -C FOLDER -cf NAME.tar .";
  if ((is_named || is_called(path, "*.tar*") || is_called(path, "*.tgz")) &&
      is_compressed_image(path))
    return "it is a compressed container image; decompress it to a file NAME.tar";
  if (is_named && is_called(path, "*.tar"))
    return "it is no container image, since it has neither Docker's " LISTING_NAME
           " nor an " LAYOUT_NAME " file; `docker save` writes one, and `docker export` does not";
  if (is_named && is_image_archive(path))
    return "it is a container image, but its name must end in .tar";
  return NULL;
}

static struct package_release name_release(const char *path,
                                           const struct package_contents *contents,
                                           const char *version_suffix, struct arena *arena) {
  (void)contents;
  (void)version_suffix;
  (void)arena;
  return (struct package_release){.path = path};
}

const struct package_format container_format = {.name = "a container image",
                                                .recognize = recognize,
                                                .list = container_list,
                                                .name_release = name_release,
                                                .rebuild = container_rebuild,
                                                .explain = explain,
                                                .holds_systems = true};
