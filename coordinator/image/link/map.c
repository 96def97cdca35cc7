// The address map, from the fragments' runs and the patches that redirect.c has listed.
#include "coordinator/image/link/linker.h"

bool plan_address_map(struct linker *linker, struct chunk *chunk) {
  struct address_map *map = &linker->linked->map;
  map->mode = linker->job->recipe->mode;
  map->original_build_id = linker->job->image->build_id;
  map->original_digest = linker->job->digest;
  vector_reserve(linker->arena, &map->functions, linker->copies.count);
  vector_each (copy, &linker->copies) {
    const struct fragment *fragment = copy->fragment;
    struct mapped_function function = {.original = copy->original,
                                       .original_size = fragment->size,
                                       .tables = copy->addresses[PIECE_TABLES],
                                       .tables_size = (uint32_t)fragment->pieces[PIECE_TABLES].size,
                                       .clones = fragment->clones};
    for (unsigned piece = 0; piece < CODE_PIECES; piece++)
      function.pieces[piece] = (struct mapped_piece){
          copy->addresses[piece], (uint32_t)fragment->pieces[piece].size, fragment->runs[piece]};
    vector_push(linker->arena, &map->functions, function);
  }

  struct buffer out = {.arena = &linker->contents};
  address_map_write(map, &out);
  chunk->bytes = buffer_bytes(&out);
  return true;
}
