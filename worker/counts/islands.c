// The cheapest circulation may turn in a loop that nothing enters. No program runs like that.
#include "worker/counts/flow.h"

// A loop is taken to turn this often each time that it is entered.
#define TURNS_OF_A_LOOP 16

// The best way between the root and each node, along the arcs or against them.
struct tree {
  struct arc *arcs;
  bool against;
  uint32_t *first_arc; // Lists the arcs that lead on from each node.
  uint32_t *next_arc;
  uint32_t *parent_arc;
  index_vector order; // Parents before their children.
};

static uint32_t near_end(const struct tree *tree, uint32_t arc) {
  return tree->against ? tree->arcs[arc].to : tree->arcs[arc].from;
}

static uint32_t far_end(const struct tree *tree, uint32_t arc) {
  return tree->against ? tree->arcs[arc].from : tree->arcs[arc].to;
}

static uint32_t *empty_indices(size_t count, struct arena *arena) {
  return memset(arena_new_array(arena, uint32_t, count), UINT8_MAX, count * sizeof(uint32_t));
}

// Breadth first, but arcs with flow have no length: all that they reach is taken at once.
static void grow(struct tree *tree, uint32_t root, struct arena *arena) {
  index_vector empty_arcs = {0};
  size_t next_empty = 0;
  vector_push(arena, &tree->order, root);
  for (size_t next = 0; next < tree->order.count || next_empty < empty_arcs.count;) {
    bool crossing = next == tree->order.count;
    uint32_t arc =
        crossing ? empty_arcs.items[next_empty++] : tree->first_arc[tree->order.items[next++]];
    for (; arc != NO_INDEX; arc = crossing ? NO_INDEX : tree->next_arc[arc]) {
      uint32_t node = far_end(tree, arc);
      if (node == root || tree->parent_arc[node] != NO_INDEX)
        continue;
      if (!crossing && !tree->arcs[arc].flow) {
        vector_push(arena, &empty_arcs, arc);
        continue;
      }
      tree->parent_arc[node] = arc;
      vector_push(arena, &tree->order, node);
    }
  }
}

static struct tree find_tree(arc_vector *arcs, uint32_t node_count, uint32_t root, bool against,
                             struct arena *arena) {
  struct tree tree = {
      .arcs = arcs->items,
      .against = against,
      .first_arc = empty_indices(node_count, arena),
      .next_arc = empty_indices(arcs->count, arena),
      .parent_arc = empty_indices(node_count, arena),
  };
  for (uint32_t arc = (uint32_t)arcs->count; arc--;) {
    tree.next_arc[arc] = tree.first_arc[near_end(&tree, arc)];
    tree.first_arc[near_end(&tree, arc)] = arc;
  }
  grow(&tree, root, arena);
  return tree;
}

static void carry(const struct tree *tree, uint64_t *demands) {
  for (size_t i = tree->order.count; --i;) {
    uint32_t node = tree->order.items[i];
    uint32_t arc = tree->parent_arc[node];
    tree->arcs[arc].flow = add_saturating(tree->arcs[arc].flow, demands[node]);
    demands[near_end(tree, arc)] = add_saturating(demands[near_end(tree, arc)], demands[node]);
  }
}

void join_islands(arc_vector *arcs, uint32_t node_count, uint32_t root, struct arena *arena) {
  struct tree inward = find_tree(arcs, node_count, root, false, arena);
  uint64_t *demands = arena_new_array(arena, uint64_t, node_count);
  bool found = false;
  vector_each (arc, arcs) {
    uint32_t way_in = inward.parent_arc[arc->from];
    if (arc->flow && way_in != NO_INDEX && !arcs->items[way_in].flow) {
      demands[arc->from] += (arc->flow + TURNS_OF_A_LOOP - 1) / TURNS_OF_A_LOOP;
      found = true;
    }
  }
  if (!found)
    return;
  struct tree outward = find_tree(arcs, node_count, root, true, arena);
  carry(&outward, arena_copy(arena, demands, node_count * sizeof *demands));
  carry(&inward, demands);
}
