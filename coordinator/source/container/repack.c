// The files that stay are copied with their headers, byte for byte, and the new ones follow.
#include "coordinator/source/container/container.h"

#include <unistd.h>

#include "common/base/file.h"
#include "coordinator/files/path.h"
#include "coordinator/source/container/layer.h"
#include "coordinator/source/container/revision.h"

enum {
  FILE_MODE = AE_IFREG | S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH,
};

// Whatever takes the image is known to read its top layer's. OCI has no type for xz.
static int choose_filter(const struct bundle *bundle, const struct container *container) {
  int filter = layer_filter(bundle, vector_last(&container->layers));
  return filter == ARCHIVE_FILTER_XZ ? ARCHIVE_FILTER_GZIP : filter;
}

static bool write_layers(struct revision *revision, const struct package_contents *contents) {
  struct catalog *catalog = revision->catalog;
  struct arena *arena = &catalog->bundle.arena;
  if (catalog->containers.count != contents->systems.count)
    return fail(revision->error, "it has changed");
  for (size_t i = 0; i < contents->systems.count; i++) {
    const struct packed_system *system = &contents->systems.items[i];
    struct revised_container revised = {.container = &catalog->containers.items[i]};
    if (!revised.container->layers.count || !has_replacements(contents, system))
      continue;
    revised.layer.filter = choose_filter(&catalog->bundle, revised.container);
    if (!write_layer(contents, system, revision->spool, arena, &revised.layer, revision->error))
      return false;
    vector_push(arena, &revision->containers, revised);
  }
  return true;
}

static bool copy_kept(const struct bundle *bundle, int output, struct error *error) {
  uint64_t end = 0;
  vector_each (item, &bundle->files) {
    const struct bundled_file *file = *item;
    uint64_t size = file->offset - file->header_offset + (file->is_regular ? file->size : 0);
    if (file->is_added || file->is_dropped)
      continue;
    if (!copy_between_files(bundle->descriptor, file->header_offset, size, output, end, error))
      return false;
    end += align_up(size, TAR_BLOCK_SIZE);
  }
  return lseek(output, (off_t)end, SEEK_SET) >= 0 || fail_errno(error, "cannot write the image");
}

static bool put_added(struct archive *tar, struct archive_entry *entry,
                      const struct bundled_file *file, int spool, struct error *error) {
  archive_entry_copy_pathname(entry, file->name);
  archive_entry_set_mode(entry, FILE_MODE);
  archive_entry_set_size(entry, (la_int64_t)file->size);
  if (archive_write_header(tar, entry))
    return cannot_write(tar, error);
  uint8_t room[PACKAGE_BLOCK_SIZE];
  for (uint64_t done = 0; done < file->size; done += sizeof room) {
    size_t size = min_u64(file->size - done, sizeof room);
    if (!read_exactly(spool, file->offset + done, room, size, error))
      return false;
    if (archive_write_data(tar, room, size) != (la_ssize_t)size)
      return cannot_write(tar, error);
  }
  return true;
}

static bool append_added(const struct bundle *bundle, const struct rebuilding *rebuilding,
                         struct error *error) {
  struct archive *tar = archive_write_new();
  struct archive_entry *entry = archive_entry_new();
  bool sound = ((tar && entry) || fail(error, "out of memory")) &&
               ((begin_pax(tar) && !archive_write_open_fd(tar, rebuilding->output)) ||
                cannot_write(tar, error));
  vector_each (file, &bundle->files)
    if (sound && (*file)->is_added && !(*file)->is_dropped)
      sound = put_added(tar, entry, *file, rebuilding->scratch, error);
  sound = sound && (!archive_write_close(tar) || cannot_write(tar, error));
  archive_entry_free(entry);
  archive_write_free(tar);
  return sound;
}

bool container_rebuild(const struct rebuilding *rebuilding, struct error *error) {
  struct catalog catalog;
  struct spool spool = {.descriptor = rebuilding->scratch};
  struct revision revision = {&catalog, &spool, .error = error};
  bool written = catalog_read(&catalog, rebuilding->package, error) &&
                 write_layers(&revision, rebuilding->contents) && revise_archive(&revision) &&
                 copy_kept(&catalog.bundle, rebuilding->output, error) &&
                 append_added(&catalog.bundle, rebuilding, error);
  bundle_close(&catalog.bundle);
  return written;
}
