#include "coordinator/batch/installed.h"

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"

// Commands can try a member's variant only in place of the same file, installed in the root.
static void find_installed(struct batch *batch, struct candidate *candidate, const char *path) {
  const char *root = batch->manifest->root;
  const struct original *original = &candidate->original;
  struct arena scratch = {0};
  struct resolution found;
  struct digest digests[2];
  struct error ignored;
  if (path_resolve(&scratch, root, path, &found) && S_ISREG(found.status.st_mode) &&
      file_digest_at(path_join(&scratch, original->tree, original->path), &digests[0], &ignored) &&
      file_digest_at(path_join(&scratch, root, found.path), &digests[1], &ignored) &&
      digest_equal(digests[0], digests[1]))
    vector_push(&batch->arena, &candidate->installed, arena_text(&batch->arena, found.path));
  arena_release(&scratch);
}

bool install_packages(struct batch *batch, unpacked_vector *packages) {
  vector_each (package, packages) {
    for (size_t i = 0; i < package->members.count; i++) {
      const struct packed_image *image = &package->shelved->contents.images.items[i];
      struct candidate *candidate = package->members.items[i]->candidate;
      find_installed(batch, candidate, image->path);
      vector_each (name, &image->hard_links)
        find_installed(batch, candidate, *name);
    }
  }
  return true;
}
