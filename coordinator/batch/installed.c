#include "coordinator/batch/installed.h"

#include "coordinator/batch/newest.h"
#include "coordinator/files/collage.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/image/schedule.h"
#include "coordinator/trial/laying.h"

enum {
  UNPACKER_MEMORY = 64 << 20,
};

struct fetching {
  struct batch *batch;
  package_list packages;
  struct shelved_package *shelved; // Without a name if it failed, which its own part reports.
};

static void fetch_one(void *context, size_t index) {
  const struct fetching *fetching = context;
  struct batch *batch = fetching->batch;
  const struct package *package = fetching->packages.items[index];
  struct package_file file = {package->item.input->format, package->item.input->path,
                              .path = package->file};
  struct error ignored;
  if (!file_digest_at(file.path, &file.digest, &ignored) ||
      !shelf_take(&batch->shelf, &file, &batch->arena, &fetching->shelved[index], &ignored))
    fetching->shelved[index].name = NULL;
}

// A program needs its libraries and data, even if they are excluded, or are another part's.
static void fetch_others(struct batch *batch, unpacked_vector *packages) {
  struct arena *arena = &batch->arena;
  struct fetching fetching = {
      batch, .shelved = arena_new_array(arena, struct shelved_package, batch->pool.count)};
  struct schedule schedule = {"unpacking", fetch_one, .context = &fetching};
  vector_each (each, &batch->pool) {
    struct package *package = *each;
    if (!package->manager || package->shelved.name || package->item.outcome.status == STATUS_FAILED)
      continue;
    vector_push(arena, &fetching.packages, package);
    schedule_add(&schedule, package->item.input->path, UNPACKER_MEMORY, arena);
  }
  schedule_run(&batch->workshop, &schedule);
  for (size_t i = 0; i < fetching.packages.count; i++)
    if (fetching.shelved[i].name)
      vector_push(arena, packages, {fetching.packages.items[i], &fetching.shelved[i]});
}

// Commands can try a variant only in place of the very same file. Returns its path, or NULL.
static const char *find_same(const struct collage *collage, const char *tree, const char *path,
                             struct arena *arena) {
  struct spot spot;
  char unpacked[PATH_MAX];
  bool is_same = path_format(unpacked, "%s/%s", tree, path) &&
                 collage_locate(collage, "/", path, true, &spot) && S_ISREG(spot.status.st_mode) &&
                 files_are_equal(unpacked, spot.real);
  return is_same ? arena_text(arena, spot.path) : NULL;
}

// Returns how many of the package's images are there.
static size_t find_places(struct batch *batch, const struct unpacked *unpacked,
                          const struct collage *collage, bool is_absolute) {
  const struct shelved_package *shelved = unpacked->shelved;
  size_t found = 0;
  for (size_t i = 0; i < shelved->contents.images.count; i++) {
    const struct packed_image *image = &shelved->contents.images.items[i];
    for (size_t j = 0; j <= image->hard_links.count; j++) {
      const char *name = j ? image->hard_links.items[j - 1] : image->path;
      const char *place = find_same(collage, shelved->tree, name, &batch->arena);
      found += place && !j;
      if (place && unpacked->package->members.count)
        vector_push(&batch->arena, &unpacked->package->members.items[i]->candidate->installed,
                    place + !is_absolute);
    }
  }
  return found;
}

// A package that is installed under a root other than the commands' is for them to run there.
static bool is_installed_apart(struct batch *batch, const struct unpacked *unpacked) {
  const struct collage root = {.root = batch->manifest->root};
  size_t found = strcmp(root.root, batch->lineup.setting.root)
                     ? find_places(batch, unpacked, &root, false)
                     : 0;
  return found && found == unpacked->shelved->contents.images.count;
}

bool install_packages(struct batch *batch, unpacked_vector *packages) {
  struct lineup *lineup = &batch->lineup;
  unpacked_vector offered = {0};
  text_vector trees = {0};
  fetch_others(batch, packages);
  vector_each (unpacked, packages)
    if (!unpacked->shelved->contents.systems.count && !is_installed_apart(batch, unpacked))
      vector_push(&batch->arena, &offered, *unpacked);
  unpacked_vector chosen = choose_newest(batch, &offered);
  vector_each (unpacked, &chosen)
    vector_push(&batch->arena, &trees, unpacked->shelved->tree);
  if (!trees.count)
    folder_remove(batch->shelf.layer_home);
  else if (!lay_trees(lineup, &trees, batch->shelf.layer_home, &batch->error))
    return false;
  const struct collage collage = {lineup->setting.root, .layer = lineup->setting.layer};
  vector_each (unpacked, &offered)
    if (unpacked->package->members.count)
      find_places(batch, unpacked, &collage, true);
  return true;
}
