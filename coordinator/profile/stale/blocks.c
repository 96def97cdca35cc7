// Matching spreads from the entry to neighbours, among which even a common hash is rare enough, and
// then from the blocks whose hash is unique in both builds. This is done with whole hashes, then
// with shapes, and last by position alone, which finds a changed block between unchanged ones.
#include "coordinator/profile/stale/blocks.h"

enum relation {
  SUCCESSORS,
  PREDECESSORS,
  RELATION_COUNT
};

struct link {
  uint64_t block;
  uint64_t neighbour;
};
typedef VECTOR(struct link) link_vector;

struct keyed_block {
  uint64_t key;
  uint64_t block;
};

struct side {
  const struct outline *outline;
  link_vector links[RELATION_COUNT];
  uint32_t *partners;
  VECTOR(struct keyed_block) candidates;
};

struct matcher {
  struct arena *arena;
  struct side old;
  struct side new;
  uint32_t mask;       // The bits of a hash that must agree.
  index_vector paired; // Old blocks, in the order of their pairing.
};

static struct side side_of(const struct outline *outline, struct arena *arena) {
  struct side side = {.outline = outline,
                      .partners = arena_new_array(arena, uint32_t, outline->blocks.count)};
  for (size_t i = 0; i < outline->blocks.count; i++)
    side.partners[i] = NO_INDEX;
  vector_each (edge, &outline->edges) {
    if (edge->from == OUTSIDE || edge->to == OUTSIDE)
      continue;
    vector_push(arena, &side.links[SUCCESSORS], (struct link){edge->from, edge->to});
    vector_push(arena, &side.links[PREDECESSORS], (struct link){edge->to, edge->from});
  }
  for (size_t i = 0; i < RELATION_COUNT; i++) {
    vector_sort_by(&side.links[i], neighbour);
    vector_sort(&side.links[i]);
  }
  return side;
}

static void offer(struct matcher *matcher, struct side *side, uint64_t block) {
  if (block < side->outline->blocks.count && side->partners[block] == NO_INDEX)
    vector_push(
        matcher->arena, &side->candidates,
        (struct keyed_block){side->outline->blocks.items[block].hash & matcher->mask, block});
}

static void offer_neighbours(struct matcher *matcher, struct side *side, enum relation relation,
                             uint32_t block) {
  link_vector links;
  vector_slice(&links, &side->links[relation], block, (uint64_t)block + 1);
  vector_each (link, &links)
    offer(matcher, side, link->neighbour);
}

static void pair(struct matcher *matcher, uint64_t old, uint64_t new) {
  if (matcher->old.partners[old] != NO_INDEX || matcher->new.partners[new] != NO_INDEX)
    return;
  matcher->old.partners[old] = (uint32_t) new;
  matcher->new.partners[new] = (uint32_t)old;
  vector_push(matcher->arena, &matcher->paired, (uint32_t)old);
}

// Pairs, in order, the candidates whose key both sides have equally often, and at most `most`
// times.
static void pair_candidates(struct matcher *matcher, size_t most) {
  vector_sort(&matcher->old.candidates);
  vector_sort(&matcher->new.candidates);
  for (size_t at = 0; at < matcher->old.candidates.count;) {
    uint64_t key = matcher->old.candidates.items[at].key;
    __typeof__(matcher->old.candidates) olds;
    __typeof__(matcher->old.candidates) news;
    vector_slice(&olds, &matcher->old.candidates, key, key + 1);
    vector_slice(&news, &matcher->new.candidates, key, key + 1);
    for (size_t i = 0; olds.count == news.count && olds.count <= most && i < olds.count; i++)
      pair(matcher, olds.items[i].block, news.items[i].block);
    at += olds.count;
  }
  matcher->old.candidates.count = 0;
  matcher->new.candidates.count = 0;
}

static void pair_unique(struct matcher *matcher) {
  for (size_t i = 0; i < matcher->old.outline->blocks.count; i++)
    offer(matcher, &matcher->old, i);
  for (size_t i = 0; i < matcher->new.outline->blocks.count; i++)
    offer(matcher, &matcher->new, i);
  pair_candidates(matcher, 1);
}

static void spread(struct matcher *matcher, enum relation last_relation, size_t most) {
  for (size_t next = 0; next < matcher->paired.count; next++) {
    uint32_t old = matcher->paired.items[next];
    uint32_t new = matcher->old.partners[old];
    for (enum relation relation = 0; relation <= last_relation; relation++) {
      offer_neighbours(matcher, &matcher->old, relation, old);
      offer_neighbours(matcher, &matcher->new, relation, new);
      pair_candidates(matcher, most);
    }
  }
}

// A branch has at most two successors, and compilers tend to keep their order.
static const struct stage {
  uint32_t mask;
  enum relation last_relation;
  size_t most_alike;
} stages[] = {
    {UINT32_MAX, PREDECESSORS, SIZE_MAX},
    {UINT32_MAX << BLOCK_SHAPE_SHIFT, PREDECESSORS, SIZE_MAX},
    {0, SUCCESSORS, 1},
    {0, SUCCESSORS, 2},
    {0, PREDECESSORS, 1},
};

uint32_t *match_blocks(const struct outline *old, const struct outline *new, struct arena *arena) {
  struct matcher matcher = {.arena = arena, .old = side_of(old, arena), .new = side_of(new, arena)};
  if (old->blocks.count && new->blocks.count)
    pair(&matcher, 0, 0);
  for (const struct stage *stage = stages; stage < stages + COUNT_OF(stages); stage++) {
    matcher.mask = stage->mask;
    spread(&matcher, stage->last_relation, stage->most_alike);
    if (stage->mask) {
      pair_unique(&matcher);
      spread(&matcher, stage->last_relation, stage->most_alike);
    }
  }
  return matcher.old.partners;
}
