// A function's code before and after, as text and as JSON. Blocks keep their numbers in the copy.
#include <inttypes.h>
#include <stdio.h>

#include "coordinator/cli/inspect/function.h"
#include "coordinator/cli/inspect/print.h"

enum {
  TEXT_WIDTH = 44,
  // A row is hot or warm if it ran at least once for so many runs of the hottest block.
  HOT_RATIO = 2,
  WARM_RATIO = 20,
};

struct listing {
  struct inspection *inspection;
  const struct function_view *view;
  uint64_t hottest;
  int count_width;
};

static bool is_instruction(const struct row *row) {
  return run_kind_infos[row->kind].is_instruction;
}

// The block whose count is also the row's, or NULL.
static const struct graph_block *counted_block(const struct function_view *view,
                                               const struct row *row) {
  bool is_counted = view->has_counts && row->block != NO_INDEX && is_instruction(row);
  return is_counted ? &view->graph.blocks.items[row->block] : NULL;
}

static enum tint tint_of(const struct listing *listing, const struct graph_block *block) {
  if (!block || !block->count)
    return listing->view->has_counts ? TINT_FAINT : TINT_NONE;
  if (block->count > listing->hottest / HOT_RATIO)
    return TINT_HOT;
  return block->count > listing->hottest / WARM_RATIO ? TINT_WARM : TINT_NONE;
}

static const char *describe_branch(const struct listing *listing, const struct graph_block *block) {
  const struct function_graph *graph = &listing->view->graph;
  VECTOR(struct graph_edge) edges;
  vector_slice(&edges, &graph->edges, block->address, block->address + 1);
  uint64_t taken = 0;
  uint64_t total = 0;
  vector_each (edge, &edges) {
    taken = add_saturating(taken, edge->kind == GRAPH_TAKEN ? edge->count : 0);
    total = add_saturating(total, edge->count);
  }
  struct arena *arena = &listing->inspection->arena;
  return total ? arena_format(arena, "taken %s", share_of(arena, taken, total)) : NULL;
}

static const char *describe_inlining(const struct listing *listing, const struct row *row) {
  struct arena *arena = &listing->inspection->arena;
  const char *name = subject_symbol_at(naming_subject(listing->inspection), row->original, arena);
  return arena_format(arena, "%s%sinlined for the call at %" PRIx64, name ? name : "",
                      name ? " " : "", row->inlined_at);
}

static const char *notes_for(const struct listing *listing, const struct row *row, bool is_copy) {
  const struct graph_block *block = counted_block(listing->view, row);
  bool is_unreached = !is_copy && row->block == NO_INDEX && listing->view->graph.blocks.count;
  const char *notes[] = {
      row->target_name,
      !is_copy && block && row->instruction.flow == FLOW_BRANCH ? describe_branch(listing, block)
                                                                : NULL,
      row->kind != RUN_COPY && row->kind != RUN_BRANCH ? run_kind_infos[row->kind].note : NULL,
      row->inlined_at && is_instruction(row) ? describe_inlining(listing, row) : NULL,
      row->patch ? patch_kind_words(row->patch->kind)->note : NULL,
      is_unreached ? "no known way here" : NULL,
  };
  const char *joined = "";
  for (size_t i = 0; i < COUNT_OF(notes); i++)
    if (notes[i])
      joined = arena_format(&listing->inspection->arena, "%s%s%s", joined, *joined ? ", " : " ; ",
                            notes[i]);
  return joined;
}

static void print_rows(const struct listing *listing, const row_vector *rows, bool is_copy) {
  struct inspection *inspection = listing->inspection;
  struct arena *arena = &inspection->arena;
  print_line(inspection, TINT_FAINT, "%-6s%*s %9s%s  instruction",
             listing->view->graph.blocks.count ? "block" : "", listing->count_width,
             listing->view->has_counts ? "count" : "", "address", is_copy ? "  original" : "");
  uint32_t current = NO_INDEX;
  vector_each (row, rows) {
    const struct graph_block *block = counted_block(listing->view, row);
    bool starts = is_instruction(row) && row->block != current && row->block != NO_INDEX;
    current = starts ? row->block : current;
    const char *origin = !is_instruction(row) ? "" : arena_format(arena, "%" PRIx64, row->original);
    const char *notes = notes_for(listing, row, is_copy);
    print_line(inspection, tint_of(listing, block), "%-6s%*s %9" PRIx64 "%*s  %-*s%s",
               starts ? arena_format(arena, "B%" PRIu32, row->block) : "", listing->count_width,
               block ? grouped(arena, block->count) : "", row->instruction.address,
               is_copy ? (int)strlen("  original") : 0, is_copy ? origin : "",
               *notes ? TEXT_WIDTH : 0, row_text(row, arena), notes);
  }
}

static const char *describe_fate(struct inspection *inspection, const struct function_view *view) {
  bool is_done = inspection->file->is_output;
  switch (view->fate) {
  case FATE_MOVED:
    return is_done ? "moved" : "would be moved";
  case FATE_SKIPPED:
    return arena_format(&inspection->arena, "skipped (%s): %s", skip_infos[view->skip].name,
                        skip_infos[view->skip].explanation);
  case FATE_MOVABLE:
    if (inspection->has_profile && !view->weight)
      return "not moved, since the profile does not show it running";
    if (inspection->rehearsal.reason)
      return arena_format(&inspection->arena, "not moved: %s", inspection->rehearsal.reason);
    return is_done ? "not moved, though it could be: it did not run, or the batch's report says why"
                   : "can be moved; give a profile to see its counts and its new layout";
  default:
    return "not moved; give --original to learn whether it could be";
  }
}

static void print_header(struct inspection *inspection, const struct function_view *view) {
  struct arena *arena = &inspection->arena;
  print_line(inspection, TINT_HEADING, "%s at %#" PRIx64 ", %s bytes",
             view->name ? view->name : "The function", view->address, grouped(arena, view->size));
  print_fact(inspection, "Status", "%s", describe_fate(inspection, view));
  if (inspection->has_profile)
    print_fact(inspection, "Share of profile", "%s",
               share_of(arena, view->weight, counts_weight(&inspection->profile.counts)));
  if (view->has_counts)
    print_fact(inspection, "Entered", "%s times%s", grouped(arena, view->entries),
               !strcmp(inspection->profile.kind, "exact") && !inspection->profile.stale
                   ? ""
                   : " (all counts are estimates)");
}

void print_listing(struct inspection *inspection, const struct function_view *view) {
  struct arena *arena = &inspection->arena;
  struct listing listing = {inspection, view, 0, 0};
  vector_each (block, &view->graph.blocks)
    listing.hottest = max_u64(listing.hottest, block->count);
  if (view->has_counts)
    listing.count_width = (int)max_u64(strlen(grouped(arena, listing.hottest)), strlen("count"));

  print_header(inspection, view);
  putchar('\n');
  print_line(inspection, TINT_HEADING, "%s",
             inspection->original ? "Before" : "Before, as it remains in this file");
  print_rows(&listing, &view->before, false);
  for (enum piece piece = 0; piece < CODE_PIECES; piece++) {
    if (!view->after[piece].count)
      continue;
    putchar('\n');
    print_line(inspection, TINT_HEADING, "After: the %s part, %s bytes", piece_name(piece),
               grouped(arena, view->copy->pieces[piece].size));
    print_rows(&listing, &view->after[piece], true);
  }
}

static json_t *rows_to_json(const struct function_view *view, const row_vector *rows, bool is_copy,
                            struct arena *arena) {
  json_t *list = json_array();
  vector_each (row, rows) {
    const struct listed_instruction *instruction = &row->instruction;
    const struct graph_block *block = counted_block(view, row);
    json_array_append_new(
        list, json_pack("{s:o, s:s, s:o*, s:o*, s:o*, s:o*, s:o*, s:s*, s:s*, s:o*}", "address",
                        json_address(instruction->address), "bytes",
                        bytes_to_hex(arena, instruction->bytes), "text",
                        json_from_text(instruction->text), "target",
                        instruction->target ? json_address(instruction->target) : NULL,
                        "target_name", json_from_text(row->target_name), "count",
                        block ? json_count(block->count) : NULL, "original",
                        is_copy ? json_address(row->original) : NULL, "kind",
                        is_copy ? run_kind_infos[row->kind].key : NULL, "patch",
                        row->patch ? patch_kind_words(row->patch->kind)->key : NULL, "inlined_at",
                        row->inlined_at ? json_address(row->inlined_at) : NULL));
  }
  return list;
}

static void add_graph(json_t *function, const struct function_view *view) {
  static const char *const kinds[] = {
      [GRAPH_FALL] = "fall", [GRAPH_TAKEN] = "taken", [GRAPH_TABLE] = "table"};
  json_t *blocks = json_array();
  vector_each (block, &view->graph.blocks)
    json_array_append_new(blocks,
                          json_pack("{s:o, s:o, s:o*}", "address", json_address(block->address),
                                    "size", json_count(block->size), "count",
                                    view->has_counts ? json_count(block->count) : NULL));
  json_t *edges = json_array();
  vector_each (edge, &view->graph.edges)
    json_array_append_new(edges,
                          json_pack("{s:o, s:o, s:s, s:o*}", "from", json_address(edge->from), "to",
                                    json_address(edge->to), "kind", kinds[edge->kind], "count",
                                    view->has_counts ? json_count(edge->count) : NULL));
  json_object_set_new(function, "blocks", blocks);
  json_object_set_new(function, "edges", edges);
}

void print_listing_json(struct inspection *inspection, const struct function_view *view) {
  static const char *const fates[] = {[FATE_MOVED] = "moved",
                                      [FATE_MOVABLE] = "movable",
                                      [FATE_SKIPPED] = "skipped",
                                      [FATE_UNKNOWN] = "not-moved"};
  struct arena *arena = &inspection->arena;
  json_t *function = json_pack("{s:o, s:o, s:o*, s:s, s:s*, s:o*}", "address",
                               json_address(view->address), "size", json_count(view->size), "name",
                               json_from_text(view->name), "status", fates[view->fate], "reason",
                               view->fate == FATE_SKIPPED ? skip_infos[view->skip].name : NULL,
                               "entries", view->has_counts ? json_count(view->entries) : NULL);
  add_graph(function, view);
  json_object_set_new(function, "before", rows_to_json(view, &view->before, false, arena));
  for (enum piece piece = 0; view->copy && piece < CODE_PIECES; piece++)
    json_object_set_new(function, piece_name(piece),
                        rows_to_json(view, &view->after[piece], true, arena));
  print_json(inspection, json_pack("{s:o}", "function", function));
}
