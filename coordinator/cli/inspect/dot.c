// A function's graph for Graphviz. Hotter blocks are redder, and heavier edges thicker.
#include <inttypes.h>
#include <stdio.h>

#include "coordinator/cli/inspect/function.h"
#include "coordinator/cli/inspect/print.h"

#define HOTTEST_SATURATION 0.6
#define HEAVIEST_PEN 4.0

enum {
  MOST_ROWS_IN_BLOCK = 24,
};

struct drawing {
  struct arena *arena;
  const struct function_view *view;
  row_vector rows; // By address.
  struct function_graph graph;
  uint64_t hottest;
};

// Inside quotes Graphviz reads backslash escapes and HTML entities.
static void print_escaped(const struct drawing *drawing, const char *text) {
  for (const char *next = printable_text(drawing->arena, text); *next; next++) {
    if (*next == '"' || *next == '\\')
      putchar('\\');
    if (*next == '&')
      fputs("&amp;", stdout);
    else
      putchar(*next);
  }
}

static void add_edges(struct drawing *drawing, uint64_t block,
                      const struct listed_instruction *last) {
  if (last->flow == FLOW_ON || last->flow == FLOW_BRANCH)
    vector_push(drawing->arena, &drawing->graph.edges,
                {block, last->address + last->bytes.size, 0, GRAPH_FALL});
  if (last->flow == FLOW_JUMP || last->flow == FLOW_BRANCH)
    vector_push(drawing->arena, &drawing->graph.edges, {block, last->target, 0, GRAPH_TAKEN});
}

// Where the passes give no graph, direct branches show most of one.
static void derive_graph(struct drawing *drawing) {
  address_vector targets = {0};
  vector_each (row, &drawing->rows)
    if (row->instruction.flow == FLOW_BRANCH || row->instruction.flow == FLOW_JUMP)
      vector_push(drawing->arena, &targets, row->instruction.target);
  vector_sort(&targets);
  uint64_t start = 0;
  for (size_t i = 0; i < drawing->rows.count; i++) {
    const struct listed_instruction *instruction = &drawing->rows.items[i].instruction;
    uint64_t end = instruction->address + instruction->bytes.size;
    start = start ? start : instruction->address;
    bool is_followed =
        i + 1 < drawing->rows.count && drawing->rows.items[i + 1].instruction.address == end;
    bool is_target = vector_find(&targets, end);
    if (is_followed && !is_target && instruction->flow == FLOW_ON)
      continue;
    vector_push(drawing->arena, &drawing->graph.blocks, {start, end - start, 0});
    if (is_followed || instruction->flow != FLOW_ON)
      add_edges(drawing, start, instruction);
    start = 0;
  }
}

static double heat_of(const struct drawing *drawing, uint64_t count) {
  return drawing->hottest ? (double)min_u64(count, drawing->hottest) / (double)drawing->hottest : 0;
}

static void print_instructions(const struct drawing *drawing, const struct graph_block *block) {
  row_vector rows;
  vector_slice(&rows, &drawing->rows, block->address, block->address + block->size);
  for (size_t i = 0; i < rows.count; i++) {
    if (i == MOST_ROWS_IN_BLOCK && i + 2 < rows.count) {
      printf("... %zu more ...\\l", rows.count - 1 - i);
      i = rows.count - 1;
    }
    print_escaped(drawing, row_text(&rows.items[i], drawing->arena));
    if (rows.items[i].target_name)
      print_escaped(drawing, arena_format(drawing->arena, "  ; %s", rows.items[i].target_name));
    fputs("\\l", stdout);
  }
}

static void print_blocks(const struct drawing *drawing) {
  const struct function_view *view = drawing->view;
  bool *is_split_off = arena_new_array(drawing->arena, bool, drawing->graph.blocks.count);
  vector_each (row, &view->after[PIECE_COLD]) {
    uint32_t block = view->graph.blocks.count
                         ? row->block
                         : graph_block_at(&drawing->graph, row->instruction.address);
    if (block != NO_INDEX && run_kind_infos[row->kind].is_instruction)
      is_split_off[block] = true;
  }
  for (size_t i = 0; i < drawing->graph.blocks.count; i++) {
    const struct graph_block *block = &drawing->graph.blocks.items[i];
    printf("  at_%" PRIx64 " [fillcolor=\"0.03 %.2f 1\"%s, label=\"B%zu at %#" PRIx64,
           block->address, HOTTEST_SATURATION * heat_of(drawing, block->count),
           is_split_off[i] ? ", style=dashed, color=gray50, fontcolor=gray40" : "", i,
           block->address);
    if (view->has_counts)
      printf(", ran %s times", grouped(drawing->arena, block->count));
    printf("%s\\l\\l", is_split_off[i] ? ", cold part" : "");
    print_instructions(drawing, block);
    puts("\"];");
  }
}

static void print_edges(const struct drawing *drawing) {
  static const char *const colors[] = {
      [GRAPH_FALL] = "black", [GRAPH_TAKEN] = "royalblue", [GRAPH_TABLE] = "darkgreen"};
  vector_each (edge, &drawing->graph.edges) {
    uint32_t block = graph_block_at(&drawing->graph, edge->to);
    uint64_t to = block == NO_INDEX ? edge->to : drawing->graph.blocks.items[block].address;
    if (block == NO_INDEX)
      printf("  at_%" PRIx64 " [shape=plaintext, style=\"\", label=\"%#" PRIx64 "\"];\n", to, to);
    printf("  at_%" PRIx64 " -> at_%" PRIx64 " [color=%s, penwidth=%.1f", edge->from, to,
           colors[edge->kind], 1 + (HEAVIEST_PEN - 1) * heat_of(drawing, edge->count));
    if (drawing->view->has_counts)
      printf(", label=\" %s\"", grouped(drawing->arena, edge->count));
    puts("];");
  }
}

void print_dot(struct inspection *inspection, const struct function_view *view) {
  struct arena *arena = &inspection->arena;
  struct drawing drawing = {arena, view, view->before, view->graph, 0};
  bool draws_copy = !view->graph.blocks.count && view->copy;
  if (draws_copy) {
    drawing.rows = (row_vector){0};
    for (enum piece piece = 0; piece < CODE_PIECES; piece++)
      vector_append(arena, &drawing.rows, view->after[piece].items, view->after[piece].count);
    vector_sort(&drawing.rows);
  }
  if (!drawing.graph.blocks.count)
    derive_graph(&drawing);
  vector_each (block, &drawing.graph.blocks)
    drawing.hottest = max_u64(drawing.hottest, block->count);

  printf("digraph function {\n  label=\"%s", draws_copy ? "The copy of " : "");
  print_escaped(&drawing,
                view->name ? view->name : arena_format(arena, "%#" PRIx64, view->address));
  puts("\\nblack: falls through, blue: taken, green: jump table\";\n"
       "  labelloc=t;\n"
       "  fontname=sans;\n"
       "  node [shape=box, style=filled, fontname=monospace, fontsize=10];\n"
       "  edge [fontname=sans, fontsize=10];");
  print_blocks(&drawing);
  print_edges(&drawing);
  puts("}");
}
