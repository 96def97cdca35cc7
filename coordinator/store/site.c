#include "coordinator/store/site.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/store/ownership/folders.h"

#define WAY_HEADER "bfarm way 1\n"

// Several outputs may share one state folder. Each is known by the way from there to it, so that
// the two can be moved together.
static const char *way_to_output(const struct manifest *manifest, struct arena *arena) {
  const char *common = manifest->state;
  const char *way = "";
  for (; !path_inside(manifest->output, common); common = path_folder(arena, common))
    way = path_join(arena, way, "..");
  return path_join(arena, way, path_inside(manifest->output, common));
}

// Without this note, the output merely cannot be renamed.
static void note_way(struct site *site, const char *way) {
  const char *path = path_join(&site->arena, site->folder, "way");
  struct bytes note = text_bytes(arena_format(&site->arena, WAY_HEADER "%s", way));
  struct bytes present;
  struct error ignored;
  if (!file_read(&site->arena, path, PATH_MAX, &present, &ignored) || !bytes_equal(present, note))
    file_replace(path, note, &ignored);
}

static bool has_lost_its_output(const char *state, const char *folder, struct arena *arena) {
  struct bytes note;
  struct error ignored;
  return file_read(arena, path_join(arena, folder, "way"), PATH_MAX, &note, &ignored) &&
         bytes_start_with(note, WAY_HEADER) &&
         access(path_join(arena, state, (const char *)note.data + strlen(WAY_HEADER)), F_OK) &&
         errno == ENOENT;
}

static bool describes_output(struct site *site, const char *folder) {
  struct ledger ledger = {0};
  struct error ignored;
  bool holds = false;
  ledger_read(&ledger, folder, &ignored);
  vector_each (claim, &ledger.claims)
    if (!holds && is_output_file(claim->file))
      site_holds(site, claim->receipt, claim->file, &holds, &ignored);
  ledger_free(&ledger);
  return holds;
}

// An output that was renamed or moved takes its receipts along. A copy of one does not.
static void follow_move(struct site *site, const char *state) {
  struct arena *arena = &site->arena;
  const char *written = path_folder(arena, site->folder);
  text_vector names;
  if (!access(site->folder, F_OK) || !folder_list(arena, written, &names))
    return;
  vector_each (name, &names) {
    const char *folder = path_join(arena, written, *name);
    if (is_digest_name(*name) && has_lost_its_output(state, folder, arena) &&
        describes_output(site, folder) && !rename(folder, site->folder))
      return;
  }
}

// Laying the output over the root must not change the root's own mode either.
static bool make_output(const struct manifest *manifest, struct error *error) {
  struct stat root;
  bool is_new = access(manifest->output, F_OK) != 0;
  if (!folder_make(manifest->output, error))
    return false;
  if (is_new && !stat(manifest->root, &root))
    chmod(manifest->output, (root.st_mode & ALLPERMS) | S_IRWXU);
  return true;
}

bool site_open(struct site *site, const struct manifest *manifest, struct part part,
               struct error *error) {
  *site = (struct site){.root = manifest->root,
                        .trees = {{manifest->output, manifest->root, .turns = &site->turns},
                                  {manifest->debug_output, .turns = &site->turns}},
                        .turns.file = -1};
  const char *way = way_to_output(manifest, &site->arena);
  site->folder = arena_format(&site->arena, "%s/written/%s", manifest->state,
                              digest_name(&site->arena, digest_of(text_bytes(way))));
  site->trees[false].notes = path_join(&site->arena, site->folder, "folders");
  site->trees[true].notes = path_join(&site->arena, site->folder, "debug-folders");
  follow_move(site, manifest->state);
  if (!make_output(manifest, error) || !folder_make(site->folder, error))
    return false;
  note_way(site, way);
  return turns_open(&site->turns, path_join(&site->arena, site->folder, "turns"), part, error);
}

void site_close(struct site *site) {
  if (!site->folder)
    return;
  turns_close(&site->turns);
  ledger_free(&site->ledger);
  arena_release(&site->arena);
}

// What runs were writing when they were killed.
static void remove_drafts(struct site *site) {
  struct arena arena = {0};
  text_vector names;
  folder_list(&arena, site->folder, &names);
  vector_each (name, &names)
    if (is_unique_name(*name, DRAFT_NAME_PREFIX))
      unlink(path_join(&arena, site->folder, *name));
  arena_release(&arena);
}

bool site_read(struct site *site, struct error *error) {
  if (site->turns.part.count == 1)
    remove_drafts(site);
  if (!ledger_read(&site->ledger, site->folder, error))
    return false;
  // The release that wrote version 1 kept no notes, and took all folders on the way for its own.
  vector_each (claim, &site->ledger.claims)
    if (claim->receipt->version < RECEIPT_VERSION)
      folder_note_add_above(site->trees[claim->file->is_debug].notes, claim->file->path);
  return true;
}

// A file with another time may only have been touched. But it may also be an earlier output with
// the same bytes, from before its input lost a set-id bit.
static bool may_be_touched(const struct receipt *receipt, const struct written_file *file,
                           const struct stat *status) {
  const struct file_version *input = &receipt->input;
  bool has_owner = geteuid() || (status->st_uid == input->user && status->st_gid == input->group);
  return (uint64_t)status->st_size == file->size &&
         (file->is_debug || (status->st_mode == input->mode && has_owner));
}

bool site_holds(struct site *site, const struct receipt *receipt, const struct written_file *file,
                bool *holds, struct error *error) {
  struct output_tree *tree = &site->trees[file->is_debug];
  struct arena arena = {0};
  struct sighting seen;
  bool looked =
      tree_look(tree, file->path, &arena, &seen, error) &&
      (receipt_vouches(receipt, file, &seen) || !may_be_touched(receipt, file, &seen.status) ||
       tree_read(tree, file->path, &seen, error));
  *holds = looked && receipt_vouches(receipt, file, &seen);
  arena_release(&arena);
  return looked;
}

enum file_state site_input_state(const struct site *site, const struct receipt *receipt,
                                 const char *name) {
  const struct written_file *first = receipt->files.items;
  struct arena arena = {0};
  enum file_state state = receipt_input_state(
      receipt, site->root, name, path_join(&arena, site->trees[first->is_debug].path, first->path));
  arena_release(&arena);
  return state;
}

bool site_remove(struct site *site, bool is_debug, const char *path, bool *removed, bool *foreign,
                 struct error *error) {
  struct output_tree *tree = &site->trees[is_debug];
  struct arena arena = {0};
  struct sighting seen;
  turns_enter(&site->turns);
  bool looked = tree_look(tree, path, &arena, &seen, error) && tree_read(tree, path, &seen, error);
  bool is_own = looked && ledger_proves(&site->ledger, is_debug, path, &seen);
  bool done = looked && (is_own ? tree_remove(tree, path, error) : tree_tidy(tree, path, error));
  turns_leave(&site->turns);
  *removed = is_own && done;
  *foreign = looked && !is_own && seen.kind != SEEN_NOTHING && seen.kind != SEEN_FOLDER;
  arena_release(&arena);
  return done;
}

const char *debug_path_for(struct arena *arena, struct bytes build_id) {
  const char *hex = bytes_to_hex(arena, build_id);
  return arena_format(arena, ".build-id/%.2s/%s.debug", hex, hex + strnlen(hex, 2));
}
