// Successive shortest paths. Every arc starts at its target, where it is cheapest, which leaves
// nodes with a surplus or a lack. Each surplus is sent to the nearest lack, by a search that stops
// there; most are a few blocks away. Potentials keep all lengths from being negative.
#include "worker/counts/flow.h"

#include "common/base/heap.h"

// The pieces of an arc's cost. With r the ratio of flow to target, the true slope is 1 - 1/r.
#define RATIO_UNIT 64
#define SLOPE_UNIT 32
static const struct piece_of_cost {
  uint64_t end; // As a ratio, in RATIO_UNITs.
  int64_t slope;
} pieces[] = {{4, -1500}, {16, -200}, {40, -48}, {64, -8}, {112, 8}, {384, 22}};

// Arcs looked at, for each arc of the graph, and besides.
#define WORK_PER_ARC 400
#define WORK_ALLOWANCE 200000

struct node {
  int64_t surplus;
  int64_t potential;
  int64_t distance;
  uint32_t search; // The last one that reached it.
  uint32_t reached_by;
  uint32_t first_move;
};

// Moving flow along an arc, or back against it. Moves are numbered 2 * arc, plus one for back.
struct move {
  int64_t cost;
  uint64_t room; // How much can move at that cost.
  uint32_t to;
  uint32_t next; // From the same node.
};

struct lack {
  int64_t distance;
  uint32_t node;
};

struct solver {
  struct arena *arena;
  struct arc *arcs;
  struct node *nodes;
  struct move *moves;
  struct heap heap;     // Of nodes, by distance.
  index_vector settled; // Has room for every node.
  struct lack lack;     // The nearest that has been seen.
  uint32_t search;
  int64_t work_left;
};

static void price_arc(struct solver *solver, uint32_t index) {
  const struct arc *arc = &solver->arcs[index];
  struct move *along = &solver->moves[(size_t)2 * index];
  struct move *back = along + 1;
  back->room = 0;
  uint64_t start = 0;
  for (size_t i = arc->target ? 0 : COUNT_OF(pieces); i <= COUNT_OF(pieces); i++) {
    bool last = i == COUNT_OF(pieces);
    uint64_t end = last ? UINT64_MAX : (arc->target * pieces[i].end + RATIO_UNIT - 1) / RATIO_UNIT;
    int64_t cost = (last ? SLOPE_UNIT : pieces[i].slope) * arc->weight;
    if (arc->flow > start) {
      back->cost = -cost;
      back->room = arc->flow - start;
    }
    if (arc->flow < end) {
      along->cost = cost;
      along->room = end - arc->flow;
      return;
    }
    start = end;
  }
}

// Nothing is worth reaching that lies as far as a lack that has been seen.
static void reach(struct solver *solver, uint32_t index, int64_t distance, uint32_t move,
                  bool is_level) {
  struct node *node = &solver->nodes[index];
  if (distance >= solver->lack.distance ||
      (node->search == solver->search && node->distance <= distance))
    return;
  node->search = solver->search;
  node->distance = distance;
  node->reached_by = move;
  if (node->surplus < 0)
    solver->lack = (struct lack){distance, index};
  else if (is_level)
    solver->settled.items[solver->settled.count++] = index;
  else
    heap_push(solver->arena, &solver->heap, (struct heap_item){(uint64_t)distance, index, 0});
}

static void take_moves_from(struct solver *solver, const struct node *node) {
  for (uint32_t i = node->first_move; i != NO_INDEX; i = solver->moves[i].next) {
    const struct move *move = &solver->moves[i];
    solver->work_left--;
    if (!move->room)
      continue;
    int64_t length = move->cost + node->potential - solver->nodes[move->to].potential;
    reach(solver, move->to, node->distance + length, i, !length);
  }
}

// Dijkstra's algorithm. Potentials leave most moves with no length. What those reach is settled at
// once, breadth first, and never enters the heap. NO_INDEX if no node with a lack can be reached.
static uint32_t find_nearest_lack(struct solver *solver, uint32_t source) {
  solver->search++;
  solver->heap.count = 0;
  solver->settled.count = 0;
  solver->lack = (struct lack){INT64_MAX, NO_INDEX};
  reach(solver, source, 0, NO_INDEX, true);
  for (size_t done = 0;; done++) {
    while (done == solver->settled.count && solver->heap.count &&
           (int64_t)solver->heap.items->key < solver->lack.distance) {
      struct heap_item next = heap_pop(&solver->heap);
      if ((int64_t)next.key == solver->nodes[next.index].distance)
        solver->settled.items[solver->settled.count++] = next.index;
    }
    const struct node *node =
        done < solver->settled.count ? &solver->nodes[solver->settled.items[done]] : NULL;
    if (!node || node->distance >= solver->lack.distance)
      return solver->lack.node;
    take_moves_from(solver, node);
  }
}

static uint32_t move_before(const struct solver *solver, uint32_t move) {
  return solver->nodes[solver->moves[move ^ 1].to].reached_by;
}

static void send_surplus(struct solver *solver, struct node *source, struct node *sink) {
  vector_each (index, &solver->settled)
    solver->nodes[*index].potential += solver->nodes[*index].distance - sink->distance;
  uint64_t amount = min_u64((uint64_t)source->surplus, (uint64_t)-sink->surplus);
  for (uint32_t move = sink->reached_by; move != NO_INDEX; move = move_before(solver, move))
    amount = min_u64(amount, solver->moves[move].room);
  for (uint32_t move = sink->reached_by; move != NO_INDEX; move = move_before(solver, move)) {
    solver->arcs[move / 2].flow += move & 1 ? -amount : amount;
    price_arc(solver, move / 2);
  }
  source->surplus -= (int64_t)amount;
  sink->surplus += (int64_t)amount;
}

static void link_move(struct solver *solver, uint32_t move, uint32_t from, uint32_t to) {
  solver->moves[move].to = to;
  solver->moves[move].next = solver->nodes[from].first_move;
  solver->nodes[from].first_move = move;
}

void find_circulation(arc_vector *arcs, uint32_t node_count, struct arena *arena) {
  struct solver solver = {
      .arena = arena,
      .arcs = arcs->items,
      .nodes = arena_new_array(arena, struct node, node_count),
      .moves = arena_new_array(arena, struct move, 2 * arcs->count),
      .work_left = WORK_ALLOWANCE + WORK_PER_ARC * (int64_t)arcs->count,
  };
  vector_reserve(arena, &solver.settled, node_count);
  for (uint32_t i = 0; i < node_count; i++)
    solver.nodes[i].first_move = NO_INDEX;
  for (uint32_t i = 0; i < arcs->count; i++) {
    struct arc *arc = &arcs->items[i];
    arc->flow = arc->target;
    solver.nodes[arc->from].surplus -= (int64_t)arc->flow;
    solver.nodes[arc->to].surplus += (int64_t)arc->flow;
    link_move(&solver, 2 * i, arc->from, arc->to);
    link_move(&solver, 2 * i + 1, arc->to, arc->from);
    price_arc(&solver, i);
  }
  // One path for each node in turn, so that if work runs out, all parts have had their share.
  index_vector sources = {0};
  for (uint32_t i = 0; i < node_count; i++)
    if (solver.nodes[i].surplus > 0)
      vector_push(arena, &sources, i);
  while (sources.count && solver.work_left > 0) {
    size_t kept = 0;
    for (size_t i = 0; i < sources.count && solver.work_left > 0; i++) {
      struct node *source = &solver.nodes[sources.items[i]];
      uint32_t sink = find_nearest_lack(&solver, sources.items[i]);
      if (sink == NO_INDEX)
        continue;
      send_surplus(&solver, source, &solver.nodes[sink]);
      if (source->surplus > 0)
        sources.items[kept++] = sources.items[i];
    }
    sources.count = kept;
  }
}
