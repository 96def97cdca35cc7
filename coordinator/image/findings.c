// What the survey and the scans found the program to do with its own bytes.
#include "coordinator/image/image_work.h"

enum {
  LONGEST_CHAIN = 8,   // Of thunks.
  MOST_MENTIONS = 256, // A variable that more instructions name is not searched for.
};

// The findings are in order of address, so each region is passed only once.
static void skip_covered(region_vector *regions, const struct finding *finding, size_t *next) {
  for (; *next < regions->count && regions->items[*next].address < finding->end; ++*next) {
    struct region *region = &regions->items[*next];
    if (!region->skip && region->address + region->size > finding->start)
      region->skip = (uint32_t)finding->skip;
  }
}

static bool gives_address(const struct reference *reference) {
  return reference->kind == REFERENCE_ADDRESS || reference->kind == REFERENCE_POINTER ||
         reference->kind == REFERENCE_EXPORT || reference->kind == REFERENCE_FIXED ||
         reference->kind == REFERENCE_POSSIBLE || reference->kind == REFERENCE_DERIVED;
}

// Likewise each reference.
static void skip_reachable(struct image_work *work, const finding_vector *patchable) {
  const reference_vector *references = &work->references;
  size_t next = 0;
  vector_each (range, patchable) {
    for (; next < references->count && references->items[next].target < range->end; next++) {
      const struct reference *reference = &references->items[next];
      uint32_t index = region_at(&work->regions, reference->target);
      if (reference->target >= range->start && gives_address(reference) && index != NO_INDEX &&
          !work->regions.items[index].skip)
        work->regions.items[index].skip = SKIP_MAY_BE_PATCHED;
    }
  }
}

// A hook that finds a jump at an entry follows it, and patches the function behind.
// Returns whether any more were skipped.
static bool skip_behind_thunks(struct image_work *work) {
  bool any = false;
  struct region *regions = work->regions.items;
  vector_each (reference, &work->references) {
    if (reference->kind != REFERENCE_TAIL_CALL || !reference->source)
      continue;
    uint32_t thunk = region_at(&work->regions, reference->source);
    uint32_t target = region_at(&work->regions, reference->target);
    bool is_open = thunk != NO_INDEX && regions[thunk].skip;
    if (is_open && target != NO_INDEX && !regions[target].skip) {
      regions[target].skip = SKIP_MAY_BE_PATCHED;
      any = true;
    }
  }
  return any;
}

void apply_findings(struct image_work *work) {
  finding_vector *findings = &work->findings;
  // By every field, so that a function's reason does not depend on the order of replies.
  vector_sort_by(findings, end);
  vector_sort_by(findings, skip);
  vector_sort(findings);
  size_t next_region = 0;
  size_t kept = 0;
  finding_vector patchable = {0}; // These come last, since any other reason says more.
  vector_each (finding, findings) {
    struct finding *last = kept ? &findings->items[kept - 1] : NULL;
    if (finding->skip == DIVERTS_SIGNALS)
      work->diverts_signals = true;
    else if (finding->skip == SKIP_MAY_BE_PATCHED)
      vector_append(work->arena, &patchable, finding, 1);
    else if (finding->skip)
      skip_covered(&work->regions, finding, &next_region);
    else if (last && finding->start <= last->end)
      last->end = max_u64(last->end, finding->end);
    else
      findings->items[kept++] = *finding;
  }
  findings->count = kept;
  skip_reachable(work, &patchable);
  for (unsigned i = 0; patchable.count && i < LONGEST_CHAIN && skip_behind_thunks(work); i++)
    continue;
}

static variable_use_vector list_assignments(struct arena *arena, const variable_use_vector *uses) {
  variable_use_vector all = {0};
  vector_each (use, uses)
    if (use->stored)
      vector_push(arena, &all, {.address = use->address, .stored = use->stored});
  vector_sort_by(&all, stored);
  vector_sort(&all);
  size_t kept = 0;
  vector_each (use, &all)
    if (!kept || use->address != all.items[kept - 1].address ||
        use->stored != all.items[kept - 1].stored)
      all.items[kept++] = *use;
  all.count = kept;
  return all;
}

// The number of assignments, if it names no variable that has one.
static size_t first_named(const variable_use_vector *assignments, const struct variable_use *use) {
  size_t next = vector_lower_bound(assignments, use->address);
  return next < assignments->count && assignments->items[next].address - use->address < use->size
             ? next
             : assignments->count;
}

static bool is_exact(const struct variable_use *use) {
  return use->size <= sizeof(uint64_t);
}

index_vector match_variables(struct image_work *work, variable_use_vector *uses) {
  variable_use_vector assignments = list_assignments(work->arena, uses);
  bool *may_read = arena_new_array(work->arena, bool, work->regions.count);
  // Those that name only a range around a variable do not crowd out those that name it exactly.
  uint32_t *mentions[] = {arena_new_array(work->arena, uint32_t, assignments.count),
                          arena_new_array(work->arena, uint32_t, assignments.count)};
  vector_each (use, uses) {
    size_t index = first_named(&assignments, use);
    if (index < assignments.count)
      mentions[is_exact(use)][index]++;
  }
  vector_each (use, uses) {
    size_t index = first_named(&assignments, use);
    if (index < assignments.count && mentions[is_exact(use)][index] <= MOST_MENTIONS &&
        use->region < work->regions.count)
      may_read[use->region] = true;
  }
  index_vector readers = {0};
  for (uint32_t i = 0; i < work->regions.count; i++)
    if (may_read[i])
      vector_push(work->arena, &readers, i);
  *uses = assignments;
  return readers;
}
