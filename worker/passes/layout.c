// Block layout from counts: blocks that do not run are split off, and the heaviest edges become
// fall-throughs.
#include "worker/passes/passes.h"

#include "worker/passes/ext_tsp.h"

enum {
  // The little that scoring adds is not worth its time in a function whose blocks run less often.
  LEAST_COUNT_TO_SCORE = 32,
};

struct ranked {
  uint64_t rank; // Lower comes first.
  uint32_t index;
};
typedef VECTOR(struct ranked) ranked_vector;

static void choose_pieces(struct function *function) {
  bool split = has_hot_block(function) && switch_on(function->recipe, SWITCH_SPLIT_FUNCTIONS);
  vector_each (block, &function->blocks)
    block->piece = split && block->is_cold ? PIECE_COLD : PIECE_HOT;
}

// At equal counts, an unconditional edge saves a whole instruction, and the compiler's choice of a
// fall-through is better than none.
static uint64_t worth_of(const struct function *function, const struct edge *edge) {
  bool unconditional = function->blocks.items[edge->from].edge_count == 1;
  return min_u64(edge->count, UINT64_MAX >> 2) << 2 | (uint64_t)unconditional << 1 |
         (edge->kind == EDGE_FALL);
}

static void join_by_weight(struct chains *chains) {
  struct function *function = chains->function;
  ranked_vector edges = {0};
  for (uint32_t i = 0; i < function->edges.count; i++) {
    const struct edge *edge = &function->edges.items[i];
    if (edge->count && may_fall_through(function, edge))
      vector_push(function->arena, &edges, {~worth_of(function, edge), i});
  }
  vector_sort(&edges);
  vector_each (edge, &edges)
    chains_join(chains, &function->edges.items[edge->index]);
}

// Among blocks with no counts, the compiler's layout is kept.
static void join_as_before(struct chains *chains, bool only_idle) {
  const struct function *function = chains->function;
  const struct block *blocks = function->blocks.items;
  for (unsigned kind = EDGE_FALL; kind <= EDGE_TAKEN; kind++) {
    vector_each (edge, &function->edges) {
      if (edge->kind != kind || edge->to == NO_INDEX)
        continue;
      bool idle = !blocks[edge->from].count && !blocks[edge->to].count;
      if (only_idle ? idle && (kind == EDGE_FALL || blocks[edge->from].edge_count == 1)
                    : kind == EDGE_FALL)
        chains_join(chains, edge);
    }
  }
}

static void sort_by_density(const struct chains *chains, index_vector *firsts) {
  const struct function *function = chains->function;
  ranked_vector ranked = {0};
  for (size_t i = 1; i < firsts->count; i++) {
    uint64_t count = 0;
    uint64_t blocks = 0;
    for (uint32_t block = firsts->items[i]; block != NO_INDEX;
         block = chains->next[block], blocks++)
      count = add_saturating(count, function->blocks.items[block].count);
    vector_push(function->arena, &ranked, {~(count / max_u64(blocks, 1)), firsts->items[i]});
  }
  vector_sort(&ranked);
  for (size_t i = 0; i < ranked.count; i++)
    firsts->items[i + 1] = ranked.items[i].index;
}

static bool runs_often(const struct function *function) {
  vector_each (block, &function->blocks)
    if (block->count >= LEAST_COUNT_TO_SCORE)
      return true;
  return false;
}

// How often control goes from one block to the next without a taken branch.
static uint64_t count_falls(const struct chains *chains) {
  uint64_t falls = 0;
  vector_each (edge, &chains->function->edges)
    if (chains->next[edge->from] == edge->to && may_fall_through(chains->function, edge))
      falls = add_saturating(falls, edge->count);
  return falls;
}

// Both methods are greedy, and may end up behind the compiler.
static struct chains join_by_counts(struct function *function) {
  struct chains counted = chains_start(function);
  if (!switch_on(function->recipe, SWITCH_SCORE_LAYOUTS) || !runs_often(function) ||
      !join_by_score(&counted))
    join_by_weight(&counted);
  // Estimated counts are not worth a second try.
  if (!uses_profile(function->recipe))
    return counted;
  struct chains kept = chains_start(function);
  join_as_before(&kept, false);
  join_by_weight(&kept);
  return count_falls(&kept) > count_falls(&counted) ? kept : counted;
}

void lay_out_blocks(struct function *function) {
  choose_pieces(function);
  bool reorder = switch_on(function->recipe, SWITCH_REORDER_BLOCKS);
  struct chains chains = reorder ? join_by_counts(function) : chains_start(function);
  join_as_before(&chains, reorder);
  index_vector firsts = chains_list(&chains);
  if (reorder)
    sort_by_density(&chains, &firsts);
  chains_finish(&chains, &firsts);
}
