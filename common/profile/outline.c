#include "common/profile/outline.h"

#include "common/base/cursor.h"

RECORD_TYPE(outline_request, RECORD_FIELD(outline_request, image, image_name_type),
            PACKED_FIELD(outline_request, functions), BYTES_FIELD(outline_request, code));
RECORD_TYPE(outline_reply, BYTES_FIELD(outline_reply, outlines));

// An edge starts with one number: how far `from` has moved, its form, and whether it is counted.
enum edge_form {
  FORM_NEXT,       // To the block after `from`. From OUTSIDE, that is the first.
  FORM_BLOCK,      // The distance in blocks follows.
  FORM_EXIT,       // To an unknown address.
  FORM_KNOWN_EXIT, // The target follows, counted from the function's start.
  FORM_COUNT,
};

#define SMALLEST_BLOCK_RECORD 6

// Blocks are numbered from one, so that OUTSIDE is zero.
static int64_t node_number(uint32_t block) {
  return (uint32_t)(block + 1);
}

static enum edge_form form_of(const struct outline_edge *edge) {
  if (edge->to == OUTSIDE)
    return edge->target ? FORM_KNOWN_EXIT : FORM_EXIT;
  return edge->to == edge->from + 1 ? FORM_NEXT : FORM_BLOCK;
}

static void encode_blocks(const struct outline *outline, struct buffer *out) {
  uint32_t end = 0;
  vector_each (block, &outline->blocks) {
    bool has_gap = block->offset != end;
    buffer_uleb(out, (uint64_t)block->size << 1 | has_gap);
    if (has_gap)
      buffer_uleb(out, block->offset - end);
    end = block->offset + block->size;
    buffer_uleb(out, end - block->last);
    buffer_integer(out, block->hash, sizeof block->hash);
  }
}

static void encode_edges(const struct outline *outline, struct buffer *out) {
  int64_t previous = 0;
  vector_each (edge, &outline->edges) {
    int64_t from = node_number(edge->from);
    enum edge_form form = form_of(edge);
    buffer_sleb(out, ((from - previous) * FORM_COUNT + form) * 2 + edge->counted);
    if (form == FORM_BLOCK)
      buffer_sleb(out, node_number(edge->to) - from);
    else if (form == FORM_KNOWN_EXIT)
      buffer_sleb(out, (int64_t)(edge->target - outline->address));
    previous = from;
  }
}

void outline_encode(const struct outline *outline, struct buffer *out) {
  buffer_uleb(out, outline->address);
  buffer_uleb(out, outline->size);
  buffer_integer(out, outline->fingerprint.exact, sizeof outline->fingerprint.exact);
  buffer_integer(out, outline->fingerprint.shape, sizeof outline->fingerprint.shape);
  buffer_uleb(out, outline->blocks.count);
  buffer_uleb(out, outline->edges.count);
  encode_blocks(outline, out);
  encode_edges(outline, out);
}

static bool decode_head(struct cursor *cursor, struct outline *outline) {
  *outline = (struct outline){.address = cursor_uleb(cursor)};
  uint64_t size = cursor_uleb(cursor);
  outline->size = (uint32_t)size;
  outline->fingerprint.exact = cursor_u64(cursor);
  outline->fingerprint.shape = cursor_u32(cursor);
  return !cursor->failed && size <= UINT32_MAX && outline->address <= UINT64_MAX - size;
}

static bool decode_blocks(struct cursor *cursor, struct outline *outline) {
  uint64_t end = 0;
  vector_each (block, &outline->blocks) {
    uint64_t first = cursor_uleb(cursor);
    uint64_t size = first >> 1;
    uint64_t gap = first & 1 ? cursor_uleb(cursor) : 0;
    uint64_t last_size = cursor_uleb(cursor);
    if (add_saturating(gap, size) > outline->size - end || last_size > size)
      return false;
    block->offset = (uint32_t)(end + gap);
    block->size = (uint32_t)size;
    end += gap + size;
    block->last = (uint32_t)(end - last_size);
    block->hash = cursor_u32(cursor);
  }
  return true;
}

static bool decode_edges(struct cursor *cursor, struct outline *outline) {
  uint64_t from = 0;
  vector_each (edge, &outline->edges) {
    int64_t first = cursor_sleb(cursor);
    enum edge_form form = (enum edge_form)(first >> 1 & (FORM_COUNT - 1));
    from += (uint64_t)(first >> 3);
    uint64_t to = 0;
    if (form == FORM_NEXT)
      to = from + 1;
    else if (form == FORM_BLOCK)
      to = from + (uint64_t)cursor_sleb(cursor);
    else if (form == FORM_KNOWN_EXIT)
      edge->target = outline->address + (uint64_t)cursor_sleb(cursor);
    if (from > outline->blocks.count || to > outline->blocks.count)
      return false;
    edge->from = (uint32_t)from - 1;
    edge->to = (uint32_t)to - 1;
    edge->counted = first & 1;
  }
  return true;
}

bool outline_decode(struct bytes encoded, struct arena *arena, struct outline *outline) {
  struct cursor cursor = cursor_over(encoded, "outline");
  if (!decode_head(&cursor, outline))
    return false;
  uint64_t blocks = cursor_uleb(&cursor);
  uint64_t edges = cursor_uleb(&cursor);
  if (blocks > cursor_left(&cursor) / SMALLEST_BLOCK_RECORD || edges > cursor_left(&cursor))
    return false;
  outline->blocks.items = arena_new_array(arena, struct outline_block, blocks);
  outline->blocks.count = blocks;
  outline->edges.items = arena_new_array(arena, struct outline_edge, edges);
  outline->edges.count = edges;
  return decode_blocks(&cursor, outline) && decode_edges(&cursor, outline) && !cursor.failed &&
         !cursor_left(&cursor);
}

bool outline_peek(struct bytes encoded, struct outline *outline) {
  struct cursor cursor = cursor_over(encoded, "outline");
  return decode_head(&cursor, outline);
}

uint32_t outline_block_around(const struct outline *outline, uint64_t address) {
  uint64_t offset = address - outline->address;
  size_t low = 0;
  size_t high = outline->blocks.count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    const struct outline_block *block = &outline->blocks.items[middle];
    if (offset < block->offset)
      high = middle;
    else if (offset - block->offset >= block->size)
      low = middle + 1;
    else
      return (uint32_t)middle;
  }
  return NO_INDEX;
}

const struct outlined_function *outlined_function_around(const outlined_function_vector *functions,
                                                         uint64_t address) {
  const struct outlined_function *function = vector_floor(functions, address);
  return function && address - function->address < function->size ? function : NULL;
}
