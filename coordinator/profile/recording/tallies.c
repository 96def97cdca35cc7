#include "coordinator/profile/recording/tallies.h"

static uint64_t destination_of(const struct outline *outline, const struct outline_edge *edge) {
  return edge->to == OUTSIDE ? edge->target
                             : outline->address + outline->blocks.items[edge->to].offset;
}

count_vector edges_leaving(const struct outline *outline, struct arena *arena) {
  count_vector edges = {0};
  vector_each (edge, &outline->edges)
    if (edge->from != OUTSIDE && (edge->to == OUTSIDE || !outline->blocks.items[edge->to].offset))
      vector_push(arena, &edges,
                  {outline->address + outline->blocks.items[edge->from].last,
                   destination_of(outline, edge), 0});
  count_vector_normalize(&edges);
  return edges;
}

bool is_tally(const struct outline *outline, const count_vector *leaving,
              const struct count *edge) {
  if (!edge->to || (edge->to > outline->address && edge->to - outline->address < outline->size))
    return false;
  count_vector own;
  vector_slice(&own, leaving, edge->from, edge->from + 1);
  vector_each (known, &own)
    if (known->to == edge->to)
      return false;
  return true;
}

static void add_runs(const struct outline *outline, uint64_t address, uint64_t count,
                     uint64_t *runs) {
  uint32_t block = outline_block_around(outline, address);
  if (block != NO_INDEX)
    runs[block] = add_saturating(runs[block], count);
}

// Each miss has cancelled a hit, so the hits lie halfway between the lead and all the calls. The
// leads of merged profiles cancel each other too.
static void estimate_calls(const struct outline *outline, const count_vector *tallies,
                           const uint64_t *runs, struct arena *arena, count_vector *calls) {
  vector_each (tally, tallies) {
    count_vector votes;
    vector_slice(&votes, tallies, tally->from, tally->from + 1);
    uint64_t rivals = count_vector_total(&votes) - tally->count;
    uint32_t block = outline_block_around(outline, tally->from);
    if (block != NO_INDEX && tally->count > rivals) {
      uint64_t lead = min_u64(tally->count - rivals, runs[block]);
      vector_push(arena, calls, {tally->from, tally->to, lead + (runs[block] - lead) / 2});
    }
  }
}

struct separation {
  struct arena *arena;
  count_vector edges;
  count_vector calls;
};

static void separate_function(const struct outline *outline, const struct counts *own,
                              struct arena *scratch, struct separation *result) {
  count_vector leaving = edges_leaving(outline, scratch);
  count_vector tallies = {0};
  uint64_t *runs = arena_new_array(scratch, uint64_t, outline->blocks.count);
  vector_each (entry, &own->entries)
    add_runs(outline, entry->from, entry->count, runs);
  vector_each (edge, &own->edges) {
    if (is_tally(outline, &leaving, edge)) {
      vector_push(scratch, &tallies, *edge);
    } else {
      vector_push(result->arena, &result->edges, *edge);
      add_runs(outline, edge->to, edge->count, runs);
    }
  }
  estimate_calls(outline, &tallies, runs, result->arena, &result->calls);
}

count_vector separate_tallies(const struct recording *recording, struct arena *arena,
                              count_vector *calls) {
  struct separation result = {.arena = arena};
  const count_vector *edges = &recording->counts.edges;
  for (size_t i = 0; i < edges->count;) {
    const struct outlined_function *function =
        outlined_function_around(&recording->functions, edges->items[i].from);
    struct arena scratch = {0};
    struct outline outline;
    if (function && outline_decode(function->outline, &scratch, &outline)) {
      struct counts own = counts_slice(&recording->counts, edges->items[i].from,
                                       add_saturating(function->address, function->size));
      vector_slice(&own.entries, &recording->counts.entries, function->address,
                   add_saturating(function->address, function->size));
      separate_function(&outline, &own, &scratch, &result);
      i += max_u64(own.edges.count, 1);
    } else {
      vector_push(arena, &result.edges, edges->items[i++]);
    }
    arena_release(&scratch);
  }
  if (calls)
    *calls = result.calls;
  return result.edges;
}
