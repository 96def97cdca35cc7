#include "coordinator/profile/stale/carry.h"

#include "coordinator/profile/recording/outlines.h"
#include "coordinator/profile/recording/tallies.h"
#include "coordinator/profile/stale/blocks.h"

struct builds {
  const outlined_function_vector *old;
  const outlined_function_vector *new;
  const uint32_t *partners; // For each old function.
};

// One function in both builds.
struct pairing {
  const struct builds *builds;
  struct arena scratch;
  struct outline old;
  struct outline new;
  struct counts counts;   // Of the old.
  count_vector leaving;   // Of the old.
  uint32_t *partners;     // For each old block.
  uint64_t *exit_targets; // For each new block.
  struct arena *arena;
  struct counts *result;
};

static void add(struct pairing *pairing, count_vector *counts, uint64_t from, uint64_t to,
                uint64_t count) {
  vector_push(pairing->arena, counts, (struct count){from, to, count});
}

static bool is_in_old(const struct pairing *pairing, uint64_t address) {
  return address - pairing->old.address < pairing->old.size;
}

// Where a jump out of the function goes now is read off the new code.
static uint64_t exit_target(const struct pairing *pairing, uint32_t new_block) {
  return new_block == NO_INDEX ? 0 : pairing->exit_targets[new_block];
}

// Zero unless a function that has a partner starts at `address`.
static uint64_t partner_function(const struct builds *builds, uint64_t address) {
  const struct outlined_function *function = outlined_function_around(builds->old, address);
  uint32_t partner = function && function->address == address
                         ? builds->partners[function - builds->old->items]
                         : NO_INDEX;
  return partner == NO_INDEX ? 0 : builds->new->items[partner].address;
}

// Where a record of an unchanged function leads now. Zero if that is not known.
static uint64_t moved_target(const struct pairing *pairing, const struct count *count) {
  uint64_t shift = pairing->new.address - pairing->old.address;
  if (!count->to || is_in_old(pairing, count->to))
    return count->to ? count->to + shift : 0;
  uint64_t from = count->from + shift;
  uint32_t block = outline_block_around(&pairing->new, from);
  bool exits = exit_target(pairing, block) &&
               from == pairing->new.address + pairing->new.blocks.items[block].last;
  return exits ? exit_target(pairing, block) : partner_function(pairing->builds, count->to);
}

static uint64_t carry_unchanged(struct pairing *pairing) {
  uint64_t shift = pairing->new.address - pairing->old.address;
  for (size_t i = 0; i < COUNT_VECTORS; i++) {
    const count_vector *source = counts_vector(&pairing->counts, i);
    vector_each (count, source) {
      bool tallies =
          source == &pairing->counts.edges && is_tally(&pairing->old, &pairing->leaving, count);
      uint64_t to =
          tallies ? partner_function(pairing->builds, count->to) : moved_target(pairing, count);
      if (source == &pairing->counts.ranges ? is_in_old(pairing, count->to) : to || !tallies)
        add(pairing, counts_vector(pairing->result, i), count->from + shift, to, count->count);
    }
  }
  return counts_weight(&pairing->counts);
}

static uint32_t partner_of(const struct pairing *pairing, uint32_t old_block) {
  return old_block == NO_INDEX ? NO_INDEX : pairing->partners[old_block];
}

static uint64_t start_of(const struct pairing *pairing, uint32_t new_block) {
  return new_block == NO_INDEX ? 0
                               : pairing->new.address + pairing->new.blocks.items[new_block].offset;
}

static uint32_t partner_around(const struct pairing *pairing, uint64_t address) {
  return partner_of(pairing, outline_block_around(&pairing->old, address));
}

static void add_carried(struct pairing *pairing, uint32_t new_block, uint64_t to, uint64_t count) {
  if (new_block != NO_INDEX)
    add(pairing, &pairing->result->carried,
        pairing->new.address + pairing->new.blocks.items[new_block].last, to, count);
}

// Calls do not, but the guess of a case in an output does, before the block's last instruction.
static bool leaves_its_block(const struct outline *outline, const struct count *branch) {
  uint32_t from = outline_block_around(outline, branch->from);
  uint32_t to = outline_block_around(outline, branch->to);
  return from != NO_INDEX && (branch->from >= outline->address + outline->blocks.items[from].last ||
                              (to && to != NO_INDEX &&
                               branch->to == outline->address + outline->blocks.items[to].offset));
}

// Exact edges and branch records as one list of edges, in the unit of exact counts.
static count_vector edges_of_old(struct pairing *pairing) {
  const struct outline *old = &pairing->old;
  count_vector edges = {0};
  add_fall_throughs(old, &pairing->counts.ranges, &pairing->scratch, &edges);
  vector_each (branch, &pairing->counts.branches)
    if (leaves_its_block(old, branch))
      vector_push(&pairing->scratch, &edges, *branch);
  vector_each (edge, &edges)
    edge->count = multiply_saturating(edge->count, counts_branch_rate(&pairing->counts));
  vector_each (edge, &pairing->counts.edges)
    if (!is_tally(old, &pairing->leaving, edge))
      vector_push(&pairing->scratch, &edges, *edge);
  vector_each (entry, &pairing->counts.entries)
    vector_push(&pairing->scratch, &edges, (struct count){0, entry->from, entry->count});
  return edges;
}

static void carry_edges(struct pairing *pairing, const count_vector *edges) {
  const struct outline *old = &pairing->old;
  uint64_t *in = arena_new_array(&pairing->scratch, uint64_t, old->blocks.count);
  uint64_t *out = arena_new_array(&pairing->scratch, uint64_t, old->blocks.count);
  vector_each (edge, edges) {
    uint32_t from = outline_block_around(old, edge->from);
    uint32_t to = outline_block_around(old, edge->to);
    if (to != NO_INDEX)
      in[to] = add_saturating(in[to], edge->count);
    if (from == NO_INDEX)
      continue;
    out[from] = add_saturating(out[from], edge->count);
    uint32_t block = partner_of(pairing, from);
    add_carried(pairing, block,
                to == NO_INDEX ? exit_target(pairing, block)
                               : start_of(pairing, partner_of(pairing, to)),
                edge->count);
  }
  // What is known not to have run is recorded too, and so are returns.
  vector_each (edge, &old->edges)
    add_carried(pairing, partner_of(pairing, edge->from),
                start_of(pairing, partner_of(pairing, edge->to)), 0);
  for (uint32_t i = 0; i < old->blocks.count; i++)
    add_carried(pairing, partner_of(pairing, i), 0, in[i] - min_u64(in[i], out[i]));
}

static uint64_t carry_changed(struct pairing *pairing) {
  pairing->partners = match_blocks(&pairing->old, &pairing->new, &pairing->scratch);
  vector_each (sample, &pairing->counts.samples) {
    uint64_t address = start_of(pairing, partner_around(pairing, sample->from));
    if (address)
      add(pairing, &pairing->result->samples, address, 0, sample->count);
  }
  count_vector edges = edges_of_old(pairing);
  if (edges.count)
    carry_edges(pairing, &edges);

  uint64_t placed = 0;
  for (size_t i = 0; i < pairing->old.blocks.count; i++) {
    const struct outline_block *block = &pairing->old.blocks.items[i];
    uint64_t start = pairing->old.address + block->offset;
    struct counts own = counts_slice(&pairing->counts, start, start + block->size);
    // A block that was paired by its position alone is too much of a guess to count.
    uint32_t partner = pairing->partners[i];
    if (partner != NO_INDEX &&
        !((block->hash ^ pairing->new.blocks.items[partner].hash) >> BLOCK_SHAPE_SHIFT))
      placed = add_saturating(placed, counts_weight(&own));
  }
  return placed;
}

static uint64_t carry_function(struct pairing *pairing, struct bytes old, struct bytes new) {
  if (!outline_decode(old, &pairing->scratch, &pairing->old) ||
      !outline_decode(new, &pairing->scratch, &pairing->new))
    return 0;
  pairing->leaving = edges_leaving(&pairing->old, &pairing->scratch);
  pairing->exit_targets = arena_new_array(&pairing->scratch, uint64_t, pairing->new.blocks.count);
  vector_each (edge, &pairing->new.edges)
    if (edge->target && edge->from != OUTSIDE)
      pairing->exit_targets[edge->from] = edge->target;
  bool unchanged = pairing->old.fingerprint.exact == pairing->new.fingerprint.exact &&
                   pairing->old.size == pairing->new.size;
  return unchanged ? carry_unchanged(pairing) : carry_changed(pairing);
}

uint64_t carry_counts(const struct counts *counts, const outlined_function_vector *old,
                      struct function_index *index, struct arena *arena, struct counts *result) {
  struct arena scratch = {0};
  const outlined_function_vector *new = indexed_functions(index);
  const uint32_t *partners = match_functions(old, index, &scratch);
  uint64_t placed = 0;
  for (size_t i = 0; i < old->count; i++) {
    const struct outlined_function *function = &old->items[i];
    if (partners[i] == NO_INDEX)
      continue;
    struct pairing pairing = {
        .builds = &(struct builds){old, new, partners},
        .counts = counts_slice(counts, function->address, function->address + function->size),
        .arena = arena,
        .result = result,
    };
    placed = add_saturating(
        placed, carry_function(&pairing, function->outline, new->items[partners[i]].outline));
    arena_release(&pairing.scratch);
  }
  arena_release(&scratch);
  return placed;
}
