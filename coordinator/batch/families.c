#include "coordinator/batch/families.h"

#include <stdlib.h>

#include "coordinator/batch/settings.h"

// A package under some key. Those with equal keys are sorted by path.
struct keyed_package {
  const char *key;
  struct package *package;
};
typedef VECTOR(struct keyed_package) package_index;

static void describe_one(struct batch *batch, struct package *package) {
  const struct package_manager *manager = package->item.input->format->manager;
  struct package_facts *facts = &package->facts;
  struct arena scratch = {0};
  struct error error;
  package->is_excluded = settings_for(batch->manifest, package->item.input, &scratch).exclude;
  outcome_overrule(&package->item.outcome, STATUS_UNCHANGED,
                   package->is_excluded ? REASON_EXCLUDED : REASON_IDLE_PACKAGE,
                   package->is_excluded ? EXCLUDED_REASON : "none of its files was rewritten");
  if (manager && manager->describe(package->file, &batch->arena, facts, &error)) {
    package->manager = manager;
    package->identity =
        release_identity(facts->name, facts->version, facts->architecture, &batch->arena);
  } else if (manager && !package->is_excluded) {
    item_fail(batch, &package->item, error.cause ? REASON_SYSTEM_ERROR : REASON_DAMAGED,
              error.text);
  }
  arena_release(&scratch);
}

static int compare_keyed(const void *left, const void *right) {
  const struct keyed_package *a = left;
  const struct keyed_package *b = right;
  int order = strcmp(a->key, b->key);
  return order ? order : strcmp(a->package->file, b->package->file);
}

// Calls `visit` with each group of packages that have one key. NULL is a key that no two share.
static void for_each_group(struct batch *batch,
                           const char *(*key_of)(const struct package *, struct arena *),
                           void (*visit)(struct batch *, const package_list *)) {
  struct arena scratch = {0};
  package_index index = {0};
  vector_each (package, &batch->pool) {
    const char *key = (*package)->manager ? key_of(*package, &scratch) : NULL;
    key = key ? arena_format(&scratch, "%s %s", (*package)->manager->name, key) : (*package)->file;
    vector_push(&scratch, &index, {key, *package});
  }
  if (index.count)
    qsort(index.items, index.count, sizeof *index.items, compare_keyed);
  for (size_t i = 0; i < index.count;) {
    package_list group = {0};
    for (size_t first = i; i < index.count && !strcmp(index.items[i].key, index.items[first].key);)
      vector_push(&batch->arena, &group, index.items[i++].package);
    visit(batch, &group);
  }
  arena_release(&scratch);
}

static const char *identity_of(const struct package *package, struct arena *arena) {
  (void)arena;
  return package->identity;
}

// A repository can list only one of them.
static void find_last_release(struct batch *batch, const package_list *alike) {
  struct package *first = alike->items[0];
  first->last = night_release(repository_latest(&batch->repository), first->identity);
  for (size_t i = 1; i < alike->count; i++) {
    struct package *other = alike->items[i];
    other->is_duplicate = true;
    if (!batch->manifest->repository)
      continue;
    other->is_excluded = true;
    other->item.outcome.code = REASON_DUPLICATE;
    other->item.outcome.reason = arena_format(
        &batch->arena, "%s has the same name, version and architecture", first->item.input->path);
  }
}

static const char *twins_of(const struct package *package, struct arena *arena) {
  const struct package_facts *facts = &package->facts;
  return facts->twinship == HAS_NO_TWINS || package->is_duplicate
             ? NULL
             : arena_format(arena, "%s %s", facts->name, facts->version);
}

static void join_twins(struct batch *batch, const package_list *twins) {
  (void)batch;
  vector_each (package, twins)
    (*package)->twins = *twins;
}

static const char *source_of(const struct package *package, struct arena *arena) {
  (void)arena;
  return package->facts.source;
}

static const char *leader_of(const struct package *package) {
  return package->twins.items[0]->item.input->path;
}

// Twins share their source, unless someone has made them by hand. Then they follow the first.
static void note_family(struct batch *batch, const package_list *family) {
  vector_each (package, family)
    (*package)->is_own = part_owns(batch->part, leader_of(family->items[0]));
}

void take_families(struct batch *batch) {
  for_each_package(batch, &batch->pool, "reading packages", describe_one);
  for_each_group(batch, identity_of, find_last_release);
  for_each_group(batch, twins_of, join_twins);
  for_each_group(batch, source_of, note_family);
  vector_each (package, &batch->pool) {
    if (!(*package)->twins.items[0]->is_own) {
      vector_push(&batch->arena, &batch->sweep.ceded, (*package)->item.input->path);
      continue;
    }
    vector_push(&batch->arena, &batch->items, &(*package)->item);
    vector_push(&batch->arena, &batch->packages, *package);
  }
}
