// Names and exact hashes that are unique pair most functions. Linkers keep their order, so those
// pairs then say where the others should lie, which settles between identical ones. A changed
// function is looked for near that place and by its rare blocks, and the most similar is taken.
#include "coordinator/profile/stale/functions.h"

#define NEIGHBOURS_TRIED 4  // To each side of an expected place.
#define MOST_HOLDERS 4      // A block that more functions hold tells nothing.
#define VOTED_TRIED 3       // Of the functions that share the most rare blocks.
#define SMALLEST_TELLING 12 // Bytes of a block.
#define SIMILARITY_SCALE 1000
#define SURE_SIMILARITY 600
#define LEAST_SIMILARITY 250
#define NEARNESS_BONUS 100
#define PLACE_BONUS LEAST_SIMILARITY // Starting just where it is expected is enough.

struct keyed {
  uint64_t key;
  uint64_t value;
};
typedef VECTOR(struct keyed) keyed_vector;

struct side {
  const outlined_function_vector *functions;
  uint32_t *partners;
  keyed_vector names;  // To indices.
  keyed_vector hashes; // Likewise.
};

struct function_index {
  struct arena *arena;
  struct side side;    // Without partners.
  keyed_vector blocks; // From the hashes of telling blocks to functions, once they are needed.
  bool has_blocks;
};

struct proposal {
  uint64_t unlikeness;
  uint32_t old;
  uint32_t new;
};

struct matcher {
  struct arena *arena;
  struct side old;
  struct side new;
  keyed_vector anchors; // From old addresses to new, for pairs that are sure.
  keyed_vector holders; // From hashes of blocks to the unpaired new functions that hold them.
  uint64_t least_similarity;
  VECTOR(struct proposal) proposals;
};

static uint64_t exact_key(const struct outlined_function *function) {
  struct outline head;
  outline_peek(function->outline, &head);
  return (head.fingerprint.exact + head.size) >> 1;
}

static keyed_vector with_key(const keyed_vector *table, uint64_t key) {
  keyed_vector found;
  vector_slice(&found, table, key, key + 1);
  return found;
}

static struct side side_of(const outlined_function_vector *functions, struct arena *arena) {
  struct side side = {.functions = functions};
  for (size_t i = 0; i < functions->count; i++) {
    vector_push(arena, &side.hashes, (struct keyed){exact_key(&functions->items[i]), i});
    if (functions->items[i].name)
      vector_push(arena, &side.names, (struct keyed){functions->items[i].name, i});
  }
  vector_sort(&side.names);
  vector_sort(&side.hashes);
  return side;
}

static struct side without_partners(struct side side, struct arena *arena) {
  side.partners = arena_new_array(arena, uint32_t, side.functions->count);
  for (size_t i = 0; i < side.functions->count; i++)
    side.partners[i] = NO_INDEX;
  return side;
}

struct function_index *function_index_of(const outlined_function_vector *functions,
                                         struct arena *arena) {
  struct function_index *index = arena_new(arena, struct function_index);
  *index = (struct function_index){arena, .side = side_of(functions, arena)};
  return index;
}

const outlined_function_vector *indexed_functions(const struct function_index *index) {
  return index->side.functions;
}

static void pair(struct matcher *matcher, uint64_t old, uint64_t new) {
  if (matcher->old.partners[old] != NO_INDEX || matcher->new.partners[new] != NO_INDEX)
    return;
  matcher->old.partners[old] = (uint32_t) new;
  matcher->new.partners[new] = (uint32_t)old;
}

static void pair_unique(struct matcher *matcher, const keyed_vector *old, const keyed_vector *new) {
  vector_each (item, old) {
    keyed_vector found = with_key(new, item->key);
    if (found.count == 1 && with_key(old, item->key).count == 1)
      pair(matcher, item->value, found.items->value);
  }
}

static void set_anchors(struct matcher *matcher) {
  matcher->anchors.count = 0;
  for (size_t i = 0; i < matcher->old.functions->count; i++) {
    uint32_t partner = matcher->old.partners[i];
    if (partner != NO_INDEX)
      vector_push(matcher->arena, &matcher->anchors,
                  (struct keyed){matcher->old.functions->items[i].address,
                                 matcher->new.functions->items[partner].address});
  }
  vector_sort(&matcher->anchors);
}

#define EXPECTATIONS 2

// Where a function would lie had it moved with the anchor before it, or with the one after it.
static uint64_t expected_address(const struct matcher *matcher, uint64_t address, size_t which) {
  if (!matcher->anchors.count)
    return address;
  size_t after = vector_lower_bound(&matcher->anchors, address);
  size_t index = min_u64(max_u64(after + which, 1), matcher->anchors.count) - 1;
  const struct keyed *anchor = &matcher->anchors.items[index];
  return address - anchor->key + anchor->value;
}

static uint64_t distance(uint64_t a, uint64_t b) {
  return max_u64(a, b) - min_u64(a, b);
}

static void propose(struct matcher *matcher, uint64_t unlikeness, size_t old, size_t new) {
  vector_push(matcher->arena, &matcher->proposals,
              (struct proposal){unlikeness, (uint32_t)old, (uint32_t) new});
}

static void accept_proposals(struct matcher *matcher) {
  vector_sort(&matcher->proposals);
  vector_each (proposal, &matcher->proposals)
    pair(matcher, proposal->old, proposal->new);
  matcher->proposals.count = 0;
  set_anchors(matcher);
}

static void propose_identical(struct matcher *matcher, size_t old) {
  const struct outlined_function *function = &matcher->old.functions->items[old];
  keyed_vector twins = with_key(&matcher->new.hashes, exact_key(function));
  for (size_t which = 0; twins.count && which < EXPECTATIONS; which++) {
    uint64_t expected = expected_address(matcher, function->address, which);
    uint64_t place = vector_lower_bound(matcher->new.functions, expected);
    // The twins are in the order of their indices, so a search over `value` finds that place.
    size_t after = lower_bound(&twins.items->value, twins.count, sizeof *twins.items, place);
    for (size_t i = after - min_u64(after, 2); i < min_u64(after + 2, twins.count); i++) {
      uint64_t new = twins.items[i].value;
      propose(matcher, distance(matcher->new.functions->items[new].address, expected), old, new);
    }
  }
}

// The hashes of a function's blocks, sorted, with their sizes.
static keyed_vector blocks_of(const struct outlined_function *function, struct arena *arena) {
  struct outline outline;
  keyed_vector blocks = {0};
  if (outline_decode(function->outline, arena, &outline))
    vector_each (block, &outline.blocks)
      vector_push(arena, &blocks, (struct keyed){block->hash, block->size});
  vector_sort(&blocks);
  return blocks;
}

static uint64_t shared_bytes(const keyed_vector *a, const keyed_vector *b, unsigned shift) {
  uint64_t shared = 0;
  for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
    uint64_t left = a->items[i].key >> shift;
    uint64_t right = b->items[j].key >> shift;
    if (left == right)
      shared += min_u64(a->items[i].value, b->items[j].value);
    i += left <= right;
    j += right <= left;
  }
  return shared;
}

// A block of the same shape counts half, and an identical one whole.
static void propose_if_similar(struct matcher *matcher, size_t old, const keyed_vector *blocks,
                               size_t new, uint64_t bonus) {
  enum {
    GREATEST_GROWTH = 8
  };
  uint64_t old_size = matcher->old.functions->items[old].size;
  uint64_t new_size = matcher->new.functions->items[new].size;
  if (matcher->new.partners[new] != NO_INDEX ||
      max_u64(old_size, new_size) > GREATEST_GROWTH * min_u64(old_size, new_size))
    return;
  struct arena scratch = {0};
  keyed_vector others = blocks_of(&matcher->new.functions->items[new], &scratch);
  uint64_t shared =
      shared_bytes(blocks, &others, 0) + shared_bytes(blocks, &others, BLOCK_SHAPE_SHIFT);
  arena_release(&scratch);
  uint64_t similarity = shared * SIMILARITY_SCALE / max_u64(old_size + new_size, 1) + bonus;
  if (similarity >= matcher->least_similarity)
    propose(matcher, ~similarity, old, new);
}

// Of the functions that have no partner.
static void list_blocks(const struct side *side, struct arena *arena, keyed_vector *holders) {
  for (size_t i = 0; i < side->functions->count; i++) {
    if (side->partners && side->partners[i] != NO_INDEX)
      continue;
    struct arena scratch = {0};
    struct outline outline;
    if (outline_decode(side->functions->items[i].outline, &scratch, &outline))
      vector_each (block, &outline.blocks)
        if (block->size >= SMALLEST_TELLING)
          vector_push(arena, holders, (struct keyed){block->hash, i});
    arena_release(&scratch);
  }
  vector_sort(holders);
}

// Of a common block, just enough holders are listed to show that it is common.
static void list_holders(struct matcher *matcher, struct function_index *index) {
  keyed_vector wanted = {0};
  list_blocks(&matcher->old, matcher->arena, &wanted);
  if (wanted.count && !index->has_blocks) {
    list_blocks(&index->side, index->arena, &index->blocks);
    index->has_blocks = true;
  }
  for (size_t i = 0; i < wanted.count; i++) {
    if (i && wanted.items[i].key == wanted.items[i - 1].key)
      continue;
    keyed_vector holders = with_key(&index->blocks, wanted.items[i].key);
    size_t enough = matcher->holders.count + MOST_HOLDERS + 1;
    for (size_t j = 0; j < holders.count && matcher->holders.count < enough; j++)
      if (matcher->new.partners[holders.items[j].value] == NO_INDEX)
        vector_push(matcher->arena, &matcher->holders, holders.items[j]);
  }
}

// The new functions that share rare blocks with `blocks`, those with the most bytes first.
static keyed_vector vote(const struct matcher *matcher, const keyed_vector *blocks,
                         struct arena *arena) {
  keyed_vector votes = {0};
  vector_each (block, blocks) {
    keyed_vector holders = with_key(&matcher->holders, block->key);
    if (holders.count <= MOST_HOLDERS)
      vector_each (holder, &holders)
        vector_push(arena, &votes, (struct keyed){holder->value, block->value});
  }
  vector_sort(&votes);
  keyed_vector ranking = {0};
  vector_each (one, &votes) {
    if (!ranking.count || vector_last(&ranking)->value != one->key)
      vector_push(arena, &ranking, (struct keyed){UINT64_MAX, one->key});
    vector_last(&ranking)->key -= one->value;
  }
  vector_sort(&ranking);
  return ranking;
}

static void propose_similar(struct matcher *matcher, size_t old) {
  const struct outlined_function *function = &matcher->old.functions->items[old];
  struct arena scratch = {0};
  keyed_vector blocks = blocks_of(function, &scratch);
  keyed_vector ranking = vote(matcher, &blocks, &scratch);
  for (size_t i = 0; i < min_u64(ranking.count, VOTED_TRIED); i++)
    propose_if_similar(matcher, old, &blocks, ranking.items[i].value, 0);
  for (size_t which = 0; which < EXPECTATIONS; which++) {
    uint64_t expected = expected_address(matcher, function->address, which);
    size_t place = vector_lower_bound(matcher->new.functions, expected);
    size_t end = min_u64(place + NEIGHBOURS_TRIED, matcher->new.functions->count);
    for (size_t new = place - min_u64(place, NEIGHBOURS_TRIED); new < end; new ++) {
      bool in_place = matcher->new.functions->items[new].address == expected;
      propose_if_similar(matcher, old, &blocks, new, in_place ? PLACE_BONUS : NEARNESS_BONUS);
    }
  }
  arena_release(&scratch);
}

static void pair_rest(struct matcher *matcher, void (*propose_for)(struct matcher *, size_t)) {
  for (size_t i = 0; i < matcher->old.functions->count; i++)
    if (matcher->old.partners[i] == NO_INDEX)
      propose_for(matcher, i);
  accept_proposals(matcher);
}

uint32_t *match_functions(const outlined_function_vector *old, struct function_index *new,
                          struct arena *arena) {
  struct matcher matcher = {.arena = arena,
                            .old = without_partners(side_of(old, arena), arena),
                            .new = without_partners(new->side, arena)};
  pair_unique(&matcher, &matcher.old.names, &matcher.new.names);
  pair_unique(&matcher, &matcher.old.hashes, &matcher.new.hashes);
  set_anchors(&matcher);
  pair_rest(&matcher, propose_identical);

  list_holders(&matcher, new);
  // The surer pairs go first, since they too say where the rest should lie.
  matcher.least_similarity = SURE_SIMILARITY;
  pair_rest(&matcher, propose_similar);
  matcher.least_similarity = LEAST_SIMILARITY;
  pair_rest(&matcher, propose_similar);
  return matcher.old.partners;
}
