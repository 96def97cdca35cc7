#include "coordinator/store/publisher.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/file.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/store/ownership/folders.h"

struct delivery {
  struct site *site;
  const struct publication *publication;
  struct arena *arena;
  struct error *error;
  struct receipt receipt;
  size_t file_count; // The receipt lists the files themselves before their further names.
  bool is_present;   // Those files are there already.
  bool is_adopted;   // One of them was there with the right bytes, but without a receipt.
};

static size_t count_files(const struct publication *publication) {
  return (size_t)(publication->path != NULL) + (publication->debug_path != NULL);
}

static bool is_intact(struct site *site, const struct receipt *receipt, size_t file_count) {
  struct error ignored;
  bool holds = receipt->files.count >= file_count;
  for (size_t i = 0; holds && i < file_count; i++)
    site_holds(site, receipt, &receipt->files.items[i], &holds, &ignored);
  return holds;
}

static const struct receipt *find_same(struct site *site, const struct publication *publication) {
  const char *first = publication->path ? publication->path : publication->debug_path;
  claim_vector claims = ledger_claims_on(&site->ledger, !publication->path, first);
  vector_each (claim, &claims)
    if (claim->file == claim->receipt->files.items &&
        digest_equal(claim->receipt->content, publication->content) &&
        is_intact(site, claim->receipt, count_files(publication)))
      return claim->receipt;
  return NULL;
}

bool is_published(struct site *site, const struct publication *publication) {
  return find_same(site, publication);
}

bool has_good_forerunner(struct site *site, const struct publication *publication) {
  claim_vector claims = ledger_claims_on(&site->ledger, false, publication->path);
  struct error ignored;
  bool holds;
  vector_each (claim, &claims)
    if (site_input_state(site, claim->receipt, publication->source) != FILE_CHANGED &&
        (!site_holds(site, claim->receipt, claim->file, &holds, &ignored) || holds))
      return true;
  return false;
}

// Outside of any turn, so that the threads wait for the disk together.
static bool read_and_sync(const char *staged, struct digest *digest, struct error *error) {
  int descriptor = open(staged, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) // It has its input's mode, which may allow its owner nothing.
    return errno == EACCES || fail_errno(error, "cannot read the finished file");
  bool done = file_digest(descriptor, digest, error) && file_sync(descriptor, error);
  close(descriptor);
  return done;
}

static bool list_staged(struct delivery *delivery, bool is_debug, const char *path,
                        const char *staged) {
  struct stat status;
  if (!path)
    return true;
  if (!staged)
    return fail(delivery->error, "%s/%s changed or could not be read; run the batch again",
                delivery->site->trees[is_debug].path, path);
  if (stat(staged, &status))
    return fail_errno(delivery->error, "cannot read the finished file");
  vector_push(delivery->arena, &delivery->receipt.files,
              (struct written_file){is_debug, path, (uint64_t)status.st_size,
                                    .modified = modification_time(&status)});
  return read_and_sync(staged, &vector_last(&delivery->receipt.files)->digest, delivery->error);
}

static bool list_files(struct delivery *delivery) {
  const struct publication *publication = delivery->publication;
  const struct receipt *same = find_same(delivery->site, publication);
  delivery->is_present = same;
  if (same)
    vector_append(delivery->arena, &delivery->receipt.files, same->files.items,
                  delivery->file_count);
  return same || (list_staged(delivery, false, publication->path, publication->staged) &&
                  list_staged(delivery, true, publication->debug_path, publication->staged_debug));
}

static bool list_further_names(struct delivery *delivery) {
  struct arena *arena = delivery->arena;
  vector_each (name, &delivery->publication->hard_links) {
    assert(delivery->receipt.files.items);
    struct written_file file = delivery->receipt.files.items[0];
    file.path = *name;
    vector_push(arena, &delivery->receipt.files, file);
  }
  vector_each (name, &delivery->publication->links) {
    const char *target = path_read_link(arena, path_join(arena, delivery->site->root, *name));
    if (!target)
      return fail_errno(delivery->error, "cannot read the link %s", *name);
    vector_push(arena, &delivery->receipt.files,
                (struct written_file){.path = *name, .target = target});
  }
  return true;
}

static bool in_the_way(struct delivery *delivery, bool is_debug, const char *path,
                       const char *what) {
  bool was_own = ledger_claims_on(&delivery->site->ledger, is_debug, path).count;
  return fail(delivery->error, "%s/%s is %s, and %s; move it away",
              delivery->site->trees[is_debug].path, path, what,
              was_own ? "has changed since bfarm wrote it" : "bfarm has no record of writing it");
}

// An upgrade may turn a program into a folder.
static bool clear_obstacle(struct delivery *delivery, bool is_debug, const char *path) {
  bool removed;
  bool foreign;
  return site_remove(delivery->site, is_debug, path, &removed, &foreign, delivery->error) &&
         (!foreign ||
          in_the_way(delivery, is_debug, path, "a file or link where a folder is needed"));
}

// Or a folder into a program. The folder goes with the last thing in it.
static bool clear_folder(struct delivery *delivery, const struct written_file *file) {
  struct site *site = delivery->site;
  claim_vector claims = ledger_claims_below(&site->ledger, file->is_debug, file->path);
  bool removed;
  bool foreign;
  vector_each (claim, &claims)
    if (!site_remove(site, file->is_debug, claim->file->path, &removed, &foreign, delivery->error))
      return false;
  struct sighting seen;
  return tree_look(&site->trees[file->is_debug], file->path, delivery->arena, &seen,
                   delivery->error) &&
         (seen.kind == SEEN_NOTHING ||
          in_the_way(delivery, file->is_debug, file->path, "a folder where a file is needed"));
}

// What equals the new file is no loss, whoever put it there. Only bfarm makes such bytes, but
// anyone may have made an equal link: that stays, and stays theirs, so `*claimed` is then false.
static bool make_way(struct delivery *delivery, const struct written_file *file, bool *claimed) {
  struct site *site = delivery->site;
  struct output_tree *tree = &site->trees[file->is_debug];
  struct sighting seen;
  if (!tree_look(tree, file->path, delivery->arena, &seen, delivery->error))
    return false;
  if (seen.obstacle)
    return clear_obstacle(delivery, file->is_debug, seen.obstacle);
  if (seen.kind == SEEN_FOLDER)
    return clear_folder(delivery, file);
  if (seen.kind == SEEN_NOTHING ||
      (delivery->is_present && !file->target && receipt_vouches(&delivery->receipt, file, &seen)))
    return true;
  if (!tree_read(tree, file->path, &seen, delivery->error))
    return false;
  if (ledger_proves(&site->ledger, file->is_debug, file->path, &seen))
    return true;
  if (!receipt_vouches(&delivery->receipt, file, &seen))
    return in_the_way(delivery, file->is_debug, file->path, "in the way");
  delivery->is_adopted |= !file->target && !file->is_debug;
  *claimed = !file->target || delivery->is_adopted;
  if (*claimed)
    folder_note_add_above(tree->notes, file->path);
  return true;
}

static bool make_way_for_all(struct delivery *delivery) {
  struct written_file *files = delivery->receipt.files.items;
  size_t kept = delivery->is_present ? delivery->file_count : 0;
  for (size_t i = kept; i < delivery->receipt.files.count; i++) {
    bool claimed = true;
    if (!make_way(delivery, &files[i], &claimed))
      return false;
    if (claimed)
      files[kept++] = files[i];
  }
  delivery->receipt.files.count = kept;
  return true;
}

static bool write_receipt(struct delivery *delivery) {
  struct receipt *receipt = &delivery->receipt;
  receipt->name = receipt_name(receipt, delivery->arena);
  return ledger_receipt(&delivery->site->ledger, receipt->name) ||
         file_replace(path_join(delivery->arena, delivery->site->folder, receipt->name),
                      receipt_pack(receipt, delivery->arena), delivery->error);
}

// An output comes after its debug file, and before the links that lead to it.
static bool put_all(struct delivery *delivery) {
  const struct publication *publication = delivery->publication;
  struct output_tree *trees = delivery->site->trees;
  struct error *error = delivery->error;
  if (!delivery->is_present && publication->debug_path &&
      !tree_put_file(&trees[true], publication->debug_path, publication->staged_debug, error))
    return false;
  if (!delivery->is_present && publication->path &&
      !tree_put_file(&trees[false], publication->path, publication->staged, error))
    return false;
  for (size_t i = delivery->file_count; i < delivery->receipt.files.count; i++) {
    const struct written_file *file = &delivery->receipt.files.items[i];
    if (file->target ? !tree_put_link(&trees[false], file->path, file->target, error)
                     : !tree_put_hard_link(&trees[false], file->path, publication->path, error))
      return false;
  }
  return true;
}

bool publish(struct site *site, const struct publication *publication, struct arena *arena,
             const char **receipt, struct error *error) {
  struct delivery delivery = {
      site,
      publication,
      arena,
      error,
      {.version = RECEIPT_VERSION, publication->source, publication->input, publication->content},
      .file_count = count_files(publication)};
  bool done = list_files(&delivery) && list_further_names(&delivery) &&
              make_way_for_all(&delivery) && write_receipt(&delivery) && put_all(&delivery);
  *receipt = delivery.receipt.name;
  return done;
}
