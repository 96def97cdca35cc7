#include "coordinator/store/ownership/ledger.h"

#include <errno.h>
#include <stdlib.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"

enum {
  RECEIPT_SIZE_LIMIT = 16 << 20,
};

static bool add_receipt(struct ledger *ledger, const char *folder, const char *name,
                        struct error *error) {
  struct arena scratch = {0};
  struct bytes packed;
  struct receipt receipt;
  bool is_read =
      file_read(&scratch, path_join(&scratch, folder, name), RECEIPT_SIZE_LIMIT, &packed, error);
  if (is_read && receipt_unpack(packed, &ledger->arena, &receipt)) {
    receipt.name = name;
    vector_push(&ledger->arena, &ledger->receipts, receipt);
  }
  arena_release(&scratch);
  // Another part may have just removed it.
  return is_read || !error->cause || error->cause == ENOENT ||
         fail_within(error, "%s/%s", folder, name);
}

static int compare_place(const struct written_file *file, bool is_debug, const char *path) {
  return file->is_debug != is_debug ? file->is_debug - is_debug : strcmp(file->path, path);
}

static int compare_claims(const void *left, const void *right) {
  const struct written_file *other = ((const struct claim *)right)->file;
  return compare_place(((const struct claim *)left)->file, other->is_debug, other->path);
}

bool ledger_read(struct ledger *ledger, const char *folder, struct error *error) {
  ledger_free(ledger);
  text_vector names;
  if (!folder_list(&ledger->arena, folder, &names))
    return fail_errno(error, "cannot read %s", folder);
  vector_each (name, &names)
    if (is_digest_name(*name) && !add_receipt(ledger, folder, *name, error))
      return false;
  vector_each (receipt, &ledger->receipts)
    vector_each (file, &receipt->files)
      vector_push(&ledger->arena, &ledger->claims, (struct claim){receipt, file});
  if (ledger->claims.count)
    qsort(ledger->claims.items, ledger->claims.count, sizeof(struct claim), compare_claims);
  return true;
}

void ledger_free(struct ledger *ledger) {
  arena_release(&ledger->arena);
  *ledger = (struct ledger){0};
}

const struct receipt *ledger_receipt(const struct ledger *ledger, const char *name) {
  return vector_find_text(&ledger->receipts, name);
}

// The claims whose paths agree with `path` in their first `length` bytes.
static claim_vector claims_like(const struct ledger *ledger, bool is_debug, const char *path,
                                size_t length) {
  const claim_vector *claims = &ledger->claims;
  size_t first = 0;
  for (size_t end = claims->count; first < end;) {
    size_t middle = first + (end - first) / 2;
    if (compare_place(claims->items[middle].file, is_debug, path) < 0)
      first = middle + 1;
    else
      end = middle;
  }
  size_t end = first;
  while (end < claims->count && claims->items[end].file->is_debug == is_debug &&
         !strncmp(claims->items[end].file->path, path, length))
    end++;
  return (claim_vector){end > first ? claims->items + first : NULL, end - first, 0};
}

claim_vector ledger_claims_on(const struct ledger *ledger, bool is_debug, const char *path) {
  return claims_like(ledger, is_debug, path, strlen(path) + 1);
}

claim_vector ledger_claims_below(const struct ledger *ledger, bool is_debug, const char *folder) {
  struct arena arena = {0};
  const char *prefix = arena_format(&arena, "%s/", folder);
  claim_vector claims = claims_like(ledger, is_debug, prefix, strlen(prefix));
  arena_release(&arena);
  return claims;
}

bool ledger_proves(const struct ledger *ledger, bool is_debug, const char *path,
                   const struct sighting *seen) {
  claim_vector claims = ledger_claims_on(ledger, is_debug, path);
  vector_each (claim, &claims)
    if (receipt_vouches(claim->receipt, claim->file, seen))
      return true;
  return false;
}
