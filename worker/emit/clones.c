// The copy's own jump tables. Dispatches that would have equal clones share one.
#include "worker/emit/emission.h"

enum {
  // A function's dispatches through one table are mostly close together.
  RECENT_CLONES = 64,
};

static size_t entry_size_of(const struct dispatch *dispatch) {
  return dispatch->format == CLONE_ABSOLUTE ? sizeof(uint64_t) : sizeof(uint32_t);
}

static const struct edge *edge_of_entry(const struct function *function,
                                        const struct dispatch *dispatch, size_t entry) {
  return &function->edges.items[dispatch->edges.items[entry]];
}

static bool same_clone(const struct function *function, const struct dispatch *a,
                       const struct dispatch *b) {
  if (a->table != b->table || a->base != b->base || a->format != b->format ||
      a->edges.count != b->edges.count)
    return false;
  for (size_t i = 0; i < a->edges.count; i++) {
    const struct edge *first = edge_of_entry(function, a, i);
    const struct edge *second = edge_of_entry(function, b, i);
    if (first->to != second->to || first->address != second->address)
      return false;
  }
  return true;
}

void place_clones(struct function *function) {
  VECTOR(const struct dispatch *) distinct = {0};
  uint64_t size = 0;
  vector_each (dispatch, &function->dispatches) {
    size_t oldest = distinct.count - min_u64(distinct.count, RECENT_CLONES);
    size_t twin = distinct.count;
    while (twin > oldest && !same_clone(function, dispatch, distinct.items[twin - 1]))
      twin--;
    if (twin > oldest) {
      dispatch->clone_offset = distinct.items[twin - 1]->clone_offset;
      continue;
    }
    dispatch->clone_offset = (uint32_t)align_up(size, entry_size_of(dispatch));
    size = dispatch->clone_offset + dispatch->edges.count * entry_size_of(dispatch);
    vector_push(function->arena, &distinct, dispatch);
  }
}

static struct fixup entry_fixup(const struct dispatch *dispatch, size_t entry) {
  size_t offset = entry * entry_size_of(dispatch);
  struct fixup fixup = {.piece = PIECE_TABLES, .offset = dispatch->clone_offset + (uint32_t)offset};
  switch (dispatch->format) {
  case CLONE_FROM_BASE:
    fixup.kind = FIXUP_SIGNED_32;
    fixup.addend = -(int64_t)dispatch->base;
    break;
  case CLONE_FROM_TABLE:
    fixup.kind = FIXUP_SIGNED_32;
    fixup.addend = -(int64_t)dispatch->table;
    break;
  case CLONE_ABSOLUTE:
    fixup.kind = FIXUP_ABSOLUTE_64;
    break;
  }
  return fixup;
}

void write_clones(struct emission *emission) {
  const struct function *function = emission->function;
  size_t size = 0;
  struct buffer list = {.arena = function->arena};
  vector_each (dispatch, &function->dispatches) {
    clone_encode(&(struct mapped_clone){function->instructions.items[dispatch->load].address,
                                        dispatch->table, dispatch->base, dispatch->clone_offset,
                                        (uint32_t)dispatch->targets.count},
                 &list);
    if (dispatch->clone_offset < size)
      continue;
    size = dispatch->clone_offset + dispatch->edges.count * entry_size_of(dispatch);
    for (size_t i = 0; i < dispatch->edges.count; i++) {
      struct fixup fixup = entry_fixup(dispatch, i);
      aim_fixup(function, emission->offsets, destination_of(edge_of_entry(function, dispatch, i)),
                &fixup);
      vector_push(function->arena, &emission->fragment->fixups, fixup);
    }
  }
  emission->fragment->clones = buffer_bytes(&list);
  emission->fragment->pieces[PIECE_TABLES] =
      (struct bytes){arena_new_array(function->arena, uint8_t, size), size};
}
