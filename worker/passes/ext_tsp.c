#include "worker/passes/ext_tsp.h"

#include "common/base/heap.h"

enum {
  // The work grows with the square of these at worst.
  MOST_BLOCKS = 4096,
  MOST_JUMPS = 1 << 15,
  MOST_JUMPS_TO_RESCORE = 128,
  FORWARD_REACH = 1024,
  BACKWARD_REACH = 640,
};

#define FALL_WEIGHT 1.0
#define UNCONDITIONAL_FALL_WEIGHT 1.05
#define JUMP_WEIGHT 0.1
// At a tie, the compiler's choice stays.
#define ORIGINAL_FALL_FACTOR 1.0001
// As a part of a score, more than all errors of rounding in it.
#define ROUNDING 1e-9

struct jump {
  uint32_t from;
  uint32_t to;
  double count;
  double fall_score; // Zero if it cannot fall through.
  // While it lies within a group that may be cut: its score, and the offsets of its two blocks.
  double score;
  uint32_t lower;
  uint32_t upper;
};

// The orders in which a chain X, cut into X1 and X2, can be merged with a chain Y.
enum shape {
  X1_Y_X2,
  Y_X2_X1,
  X2_X1_Y,
};

struct merge {
  double gain;
  uint32_t x;
  uint32_t y;
  uint32_t cut; // The first block of X2, or NO_INDEX if that is empty.
  enum shape shape;
};

// All the jumps between two chains.
struct link {
  uint32_t ends[2];
  index_vector jumps; // Empty once the link is merged away.
  struct merge best;
  uint32_t version;
};

// Known by the block that it started from.
struct group {
  uint32_t first;
  uint32_t last;
  uint32_t size;
  double score;
  double headroom;    // The most that its jumps could gain if it were cut, and its ends joined.
  index_vector jumps; // Within it.
  index_vector links;
};

struct node {
  uint32_t group;
  uint32_t offset;
  uint32_t size;
  uint32_t previous;
  double bond; // The least that the jump from `previous` loses by a cut, if the group is scored.
};

struct solver {
  struct chains *chains;
  struct arena *arena;
  uint32_t start;
  struct node *nodes;
  struct group *groups;
  uint32_t *link_to; // By group, one more than a link; all zero between uses.
  VECTOR(struct jump) jumps;
  VECTOR(struct link) links;
  struct heap queue;
};

static struct jump jump_for(const struct function *function, const struct edge *edge) {
  bool is_unconditional = function->blocks.items[edge->from].edge_count == 1;
  double weight = is_unconditional ? UNCONDITIONAL_FALL_WEIGHT : FALL_WEIGHT;
  weight *= edge->kind == EDGE_FALL ? ORIGINAL_FALL_FACTOR : 1;
  return (struct jump){edge->from, edge->to, (double)edge->count,
                       .fall_score =
                           may_fall_through(function, edge) ? weight * (double)edge->count : 0};
}

static double score_of(const struct jump *jump, uint32_t source_end, uint32_t target) {
  if (source_end == target && jump->fall_score > 0)
    return jump->fall_score;
  uint32_t distance = target >= source_end ? target - source_end : source_end - target;
  uint32_t reach = target >= source_end ? FORWARD_REACH : BACKWARD_REACH;
  return distance < reach ? JUMP_WEIGHT * jump->count * (reach - distance) / reach : 0;
}

// Where a merge would put the blocks: what it adds to their offsets.
struct shifts {
  uint32_t y_group;
  uint32_t cut_offset;
  uint32_t x1;
  uint32_t x2;
  uint32_t y;
};

static struct shifts shifts_of(const struct solver *solver, const struct merge *merge) {
  uint32_t x = solver->groups[merge->x].size;
  uint32_t y = solver->groups[merge->y].size;
  uint32_t cut = merge->cut == NO_INDEX ? x : solver->nodes[merge->cut].offset;
  if (merge->shape == X1_Y_X2)
    return (struct shifts){merge->y, cut, 0, y, cut};
  if (merge->shape == Y_X2_X1)
    return (struct shifts){merge->y, cut, y + x - cut, y - cut, 0};
  return (struct shifts){merge->y, cut, x - cut, -cut, x};
}

static uint32_t shifted(const struct node *node, const struct shifts *shifts) {
  if (node->group == shifts->y_group)
    return node->offset + shifts->y;
  return node->offset + (node->offset < shifts->cut_offset ? shifts->x1 : shifts->x2);
}

static double score_shifted(const struct solver *solver, const struct jump *jump,
                            const struct shifts *shifts) {
  const struct node *from = &solver->nodes[jump->from];
  return score_of(jump, shifted(from, shifts) + from->size,
                  shifted(&solver->nodes[jump->to], shifts));
}

static double score_jumps(const struct solver *solver, const index_vector *jumps,
                          const struct shifts *shifts) {
  double score = 0;
  vector_each (index, jumps)
    score += score_shifted(solver, &solver->jumps.items[*index], shifts);
  return score;
}

static void note_prospects(struct solver *solver, struct group *group, const struct jump *jump) {
  double nearby = JUMP_WEIGHT * jump->count;
  if (jump->score > nearby && solver->nodes[jump->to].previous == jump->from)
    solver->nodes[jump->to].bond = jump->score - nearby;
  else
    group->headroom += nearby - jump->score;
  if (jump->from == group->last && jump->to == group->first)
    group->headroom += jump->fall_score;
}

static void score_group(struct solver *solver, uint32_t index) {
  struct group *group = &solver->groups[index];
  group->score = group->headroom = 0;
  vector_each (listed, &group->jumps) {
    struct jump *jump = &solver->jumps.items[*listed];
    jump->score = score_shifted(solver, jump, &(struct shifts){.y_group = index});
    jump->lower =
        (uint32_t)min_u64(solver->nodes[jump->from].offset, solver->nodes[jump->to].offset);
    jump->upper =
        (uint32_t)max_u64(solver->nodes[jump->from].offset, solver->nodes[jump->to].offset);
    group->score += jump->score;
    note_prospects(solver, group, jump);
  }
}

// Only the jumps that cross the cut change.
static double score_when_cut(const struct solver *solver, const struct group *group,
                             const struct shifts *shifts) {
  double score = 0;
  vector_each (index, &group->jumps) {
    const struct jump *jump = &solver->jumps.items[*index];
    bool crosses = shifts->cut_offset - jump->lower - 1 < jump->upper - jump->lower;
    score += crosses ? score_shifted(solver, jump, shifts) : jump->score;
  }
  return score;
}

// In a long chain, only the fall-through that the cut ends is taken to change.
static double loss_by_cut(const struct solver *solver, const struct merge *merge,
                          const struct shifts *shifts) {
  const struct group *group = &solver->groups[merge->x];
  if (group->jumps.count <= MOST_JUMPS_TO_RESCORE)
    return group->score - score_when_cut(solver, group, shifts);
  const struct function *function = solver->chains->function;
  const struct block *before = &function->blocks.items[solver->nodes[merge->cut].previous];
  double loss = 0;
  for (uint32_t i = 0; i < before->edge_count && before->dispatch == NO_INDEX; i++) {
    struct jump jump = jump_for(function, &edges_of(function, before)[i]);
    loss += jump.to == merge->cut ? jump.fall_score - score_shifted(solver, &jump, shifts) : 0;
  }
  return loss;
}

// Most cuts end a heavier fall-through than they make, which shows without scoring the group anew.
// Putting Y in between can only lengthen the jumps within X.
static double least_loss_by_cut(const struct solver *solver, const struct merge *merge) {
  const struct group *group = &solver->groups[merge->x];
  if (group->jumps.count > MOST_JUMPS_TO_RESCORE)
    return 0;
  return solver->nodes[merge->cut].bond - (merge->shape == X1_Y_X2 ? 0 : group->headroom) -
         ROUNDING * (group->score + group->headroom);
}

__attribute__((always_inline)) static inline void consider(const struct solver *solver,
                                                           struct link *link, struct merge merge) {
  const struct group *x = &solver->groups[merge.x];
  bool x_starts = x->first == solver->start;
  bool y_starts = solver->groups[merge.y].first == solver->start;
  if ((x_starts && merge.shape != X1_Y_X2) || (y_starts && merge.shape != Y_X2_X1))
    return;
  struct shifts shifts = shifts_of(solver, &merge);
  merge.gain = score_jumps(solver, &link->jumps, &shifts);
  if (merge.cut != NO_INDEX) {
    if ((merge.shape == X1_Y_X2 && merge.gain <= link->best.gain) ||
        merge.gain - least_loss_by_cut(solver, &merge) < link->best.gain)
      return;
    merge.gain -= loss_by_cut(solver, &merge, &shifts);
  }
  if (merge.gain > link->best.gain)
    link->best = merge;
}

// A cut is worth trying only where it lets a jump between the two chains fall through.
static void consider_cuts(const struct solver *solver, struct link *link, uint32_t x, uint32_t y) {
  const struct chains *chains = solver->chains;
  if (link->jumps.count > MOST_JUMPS_TO_RESCORE)
    return;
  vector_each (index, &link->jumps) {
    const struct jump *jump = &solver->jumps.items[*index];
    bool enters = jump->to == solver->groups[y].first;
    if (jump->fall_score <= 0 || (!enters && jump->from != solver->groups[y].last))
      continue;
    uint32_t cut = enters ? chains->next[jump->from] : jump->to;
    if (cut == NO_INDEX || cut == solver->groups[x].first ||
        chains->is_glued[solver->nodes[cut].previous])
      continue;
    consider(solver, link, (struct merge){0, x, y, cut, X1_Y_X2});
    if (solver->groups[x].jumps.count <= MOST_JUMPS_TO_RESCORE)
      consider(solver, link, (struct merge){0, x, y, cut, enters ? X2_X1_Y : Y_X2_X1});
  }
}

static void evaluate(struct solver *solver, uint32_t index) {
  struct link *link = &solver->links.items[index];
  double queued = link->best.gain;
  link->best.gain = 0;
  for (unsigned side = 0; side < 2; side++) {
    consider(solver, link,
             (struct merge){0, link->ends[side], link->ends[!side], NO_INDEX, X1_Y_X2});
    consider_cuts(solver, link, link->ends[side], link->ends[!side]);
  }
  if (link->best.gain == queued)
    return;
  link->version++;
  if (link->best.gain > 0)
    heap_push(solver->arena, &solver->queue,
              (struct heap_item){descending_key(link->best.gain), index, link->version});
}

static void number_nodes(struct solver *solver, uint32_t index, uint32_t first) {
  struct group *group = &solver->groups[index];
  group->first = first;
  group->last = NO_INDEX;
  group->size = 0;
  for (uint32_t block = first; block != NO_INDEX; block = solver->chains->next[block]) {
    struct node *node = &solver->nodes[block];
    *node = (struct node){index, group->size, node->size, group->last, 0};
    solver->chains->is_first[block] = block == first;
    group->size += node->size;
    group->last = block;
  }
  solver->chains->other[first] = group->last;
  solver->chains->other[group->last] = first;
}

static void splice(struct solver *solver, const struct merge *merge) {
  const struct group *x = &solver->groups[merge->x];
  const struct group *y = &solver->groups[merge->y];
  bool is_cut = merge->cut != NO_INDEX;
  const struct stretch_of_blocks {
    uint32_t first;
    uint32_t last;
  } x1 = {x->first, is_cut ? solver->nodes[merge->cut].previous : x->last},
    x2 = {merge->cut, x->last}, whole_y = {y->first, y->last},
    orders[][3] = {[X1_Y_X2] = {x1, whole_y, x2},
                   [Y_X2_X1] = {whole_y, x2, x1},
                   [X2_X1_Y] = {x2, x1, whole_y}};
  const struct stretch_of_blocks *parts = orders[merge->shape];
  uint32_t *next = solver->chains->next;
  next[parts[0].last] = parts[1].first;
  next[parts[1].last] = parts[2].first;
  if (is_cut)
    next[parts[2].last] = NO_INDEX;
  number_nodes(solver, merge->x, parts[0].first);
}

static void absorb(struct solver *solver, index_vector *jumps, index_vector *more) {
  vector_append(solver->arena, jumps, more->items, more->count);
  more->count = 0;
}

// Leaves the group with one link for each neighbour, and with none to itself.
static void tidy_links(struct solver *solver, uint32_t index) {
  struct group *group = &solver->groups[index];
  size_t kept = 0;
  vector_each (listed, &group->links) {
    struct link *link = &solver->links.items[*listed];
    uint32_t other = link->ends[link->ends[0] == index];
    if (!link->jumps.count)
      continue;
    if (other == index)
      absorb(solver, &group->jumps, &link->jumps);
    else if (solver->link_to[other])
      absorb(solver, &solver->links.items[solver->link_to[other] - 1].jumps, &link->jumps);
    else
      solver->link_to[other] = 1 + (group->links.items[kept++] = *listed);
  }
  group->links.count = kept;
  vector_each (listed, &group->links) {
    const struct link *link = &solver->links.items[*listed];
    solver->link_to[link->ends[link->ends[0] == index]] = 0;
  }
  if (group->jumps.count <= MOST_JUMPS_TO_RESCORE)
    score_group(solver, index);
}

static void merge_groups(struct solver *solver, struct merge merge) {
  struct group *x = &solver->groups[merge.x];
  struct group *y = &solver->groups[merge.y];
  splice(solver, &merge);
  vector_each (listed, &y->links) {
    uint32_t *ends = solver->links.items[*listed].ends;
    ends[ends[1] == merge.y] = merge.x;
  }
  absorb(solver, &x->jumps, &y->jumps);
  absorb(solver, &x->links, &y->links);
  tidy_links(solver, merge.x);
  vector_each (listed, &x->links)
    evaluate(solver, *listed);
}

static void add_jump(struct solver *solver, const struct edge *edge) {
  const struct function *function = solver->chains->function;
  const struct block *from = &function->blocks.items[edge->from];
  if (!edge->count || edge->to == NO_INDEX || edge->to == edge->from || from->is_dropped ||
      from->piece != function->blocks.items[edge->to].piece)
    return;
  uint32_t jump = (uint32_t)solver->jumps.count;
  vector_push(solver->arena, &solver->jumps, jump_for(function, edge));
  struct link link = {.ends = {solver->nodes[edge->from].group, solver->nodes[edge->to].group}};
  vector_push(solver->arena, &link.jumps, jump);
  for (unsigned side = 0; side < 2; side++)
    vector_push(solver->arena, &solver->groups[link.ends[side]].links,
                (uint32_t)solver->links.count);
  vector_push(solver->arena, &solver->links, link);
}

static void start_groups(struct solver *solver) {
  const struct function *function = solver->chains->function;
  uint32_t count = (uint32_t)function->blocks.count;
  // No size is zero, or blocks that are not neighbours would seem to be.
  for (uint32_t i = 0; i < count; i++)
    solver->nodes[i].size = (uint32_t)max_u64(1, block_bytes(function, &function->blocks.items[i]));
  for (uint32_t i = 0; i < count; i++)
    if (solver->chains->is_first[i])
      number_nodes(solver, i, i);
  vector_each (edge, &function->edges)
    add_jump(solver, edge);
  if (!solver->jumps.items || !solver->links.items)
    return;
  for (uint32_t i = 0; i < count; i++)
    tidy_links(solver, i);
  for (uint32_t i = 0; i < solver->links.count; i++)
    if (solver->links.items[i].jumps.count)
      evaluate(solver, i);
}

bool join_by_score(struct chains *chains) {
  struct function *function = chains->function;
  size_t running = 0;
  vector_each (block, &function->blocks)
    running += block->count > 0;
  size_t taken = 0;
  vector_each (edge, &function->edges)
    taken += edge->count > 0;
  if (running > MOST_BLOCKS || taken > MOST_JUMPS)
    return false;
  size_t count = function->blocks.count;
  struct solver solver = {.chains = chains,
                          .arena = function->arena,
                          .start = function->entries.items[0].block,
                          .nodes = arena_new_array(function->arena, struct node, count),
                          .groups = arena_new_array(function->arena, struct group, count),
                          .link_to = arena_new_array(function->arena, uint32_t, count)};
  start_groups(&solver);
  while (solver.queue.count) {
    struct heap_item top = heap_pop(&solver.queue);
    const struct link *link = &solver.links.items[top.index];
    if (link->jumps.count && link->version == top.version)
      merge_groups(&solver, link->best);
  }
  return true;
}
