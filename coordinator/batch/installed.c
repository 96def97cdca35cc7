#include "coordinator/batch/installed.h"

#include "common/base/table.h"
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

// Where images are looked for.
struct place_search {
  struct collage collage;
  bool is_commands_root;
  struct table taken; // A place can show only one candidate.
};

static bool take_place(struct place_search *search, const char *place) {
  return !(*table_put(&search->taken, table_key_of(text_bytes(place), 0)))++;
}

// Returns how many of the package's images are there.
static size_t find_places(struct batch *batch, const struct unpacked *unpacked,
                          struct place_search *search) {
  const struct shelved_package *shelved = unpacked->shelved;
  const item_list *members = &unpacked->package->members;
  size_t found = 0;
  for (size_t i = 0; i < shelved->contents.images.count; i++) {
    const struct packed_image *image = &shelved->contents.images.items[i];
    for (size_t j = 0; j <= image->hard_links.count; j++) {
      const char *name = j ? image->hard_links.items[j - 1] : image->path;
      const char *place = find_same(&search->collage, shelved->tree, name, &batch->arena);
      found += place && !j;
      if (place && members->count && take_place(search, place))
        vector_push(&batch->arena, &members->items[i]->candidate->installed,
                    search->is_commands_root ? place : place + 1);
    }
  }
  return found;
}

// A package that is installed under a root other than the commands' is for them to run there.
static unpacked_vector find_uninstalled(struct batch *batch, const unpacked_vector *packages) {
  struct place_search search = {.collage.root = batch->manifest->root};
  bool is_apart = strcmp(search.collage.root, batch->lineup.setting.root) != 0;
  unpacked_vector uninstalled = {0};
  vector_each (unpacked, packages) {
    const struct package_contents *contents = &unpacked->shelved->contents;
    if (contents->systems.count)
      continue;
    size_t found = is_apart ? find_places(batch, unpacked, &search) : 0;
    if (!found || found < contents->images.count)
      vector_push(&batch->arena, &uninstalled, *unpacked);
  }
  table_free(&search.taken);
  return uninstalled;
}

// The manifest may name an installed file beside the package that replaces it.
static void forget_hidden_places(struct batch *batch, const struct collage *collage) {
  vector_each (candidate, &batch->lineup.candidates) {
    text_vector *places = &(*candidate)->installed;
    size_t kept = 0;
    vector_each (place, places) {
      const char *inside =
          path_inside(path_join(&batch->arena, batch->manifest->root, *place), collage->root);
      struct spot spot;
      if (**place == '/' || !inside || !collage_locate(collage, "/", inside, false, &spot) ||
          !spot.met_layer)
        places->items[kept++] = *place;
    }
    places->count = kept;
  }
}

bool install_packages(struct batch *batch, unpacked_vector *packages) {
  struct lineup *lineup = &batch->lineup;
  text_vector trees = {0};
  fetch_others(batch, packages);
  unpacked_vector offered = find_uninstalled(batch, packages);
  unpacked_vector chosen = choose_newest(batch, &offered);
  vector_each (unpacked, &chosen)
    vector_push(&batch->arena, &trees, unpacked->shelved->tree);
  if (!trees.count)
    folder_remove(batch->shelf.layer_home);
  else if (!lay_trees(lineup, &trees, batch->shelf.layer_home, &batch->error))
    return false;
  texts_sort(&trees);
  struct place_search search = {{lineup->setting.root, .layer = lineup->setting.layer},
                                .is_commands_root = true};
  if (search.collage.layer)
    forget_hidden_places(batch, &search.collage);
  vector_each (unpacked, &chosen)
    find_places(batch, unpacked, &search);
  // The root may have a file of a package that was not laid.
  vector_each (unpacked, &offered)
    if (!texts_contain(&trees, unpacked->shelved->tree))
      find_places(batch, unpacked, &search);
  table_free(&search.taken);
  return true;
}
