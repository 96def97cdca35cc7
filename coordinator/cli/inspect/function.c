// `bfarm inspect --function`: gathers a function's graph, counts and code, before and after.
#include "coordinator/cli/inspect/function.h"

#include <inttypes.h>

#include "coordinator/image/image_work.h"

uint32_t graph_block_at(const struct function_graph *graph, uint64_t address) {
  size_t after = vector_lower_bound(&graph->blocks, add_saturating(address, 1));
  if (!graph->blocks.items || !after)
    return NO_INDEX;
  const struct graph_block *block = &graph->blocks.items[after - 1];
  return address - block->address < block->size ? (uint32_t)after - 1 : NO_INDEX;
}

const char *row_text(const struct row *row, struct arena *arena) {
  const struct listed_instruction *instruction = &row->instruction;
  return instruction->text
             ? instruction->text
             : arena_format(arena, "(bytes %s)", bytes_to_hex(arena, instruction->bytes));
}

// The disassembler shows the targets of branches, but only the distance to data.
static const char *name_data(const struct subject *subject, uint64_t address, struct arena *arena) {
  vector_each (section, &subject->image.sections) {
    const Elf64_Shdr *header = &section->header;
    if ((header->sh_flags & (SHF_ALLOC | SHF_EXECINSTR | SHF_TLS)) == SHF_ALLOC &&
        address - header->sh_addr < header->sh_size)
      return arena_format(arena, "%#" PRIx64 " in %s", address, section->name);
  }
  return NULL;
}

static const char *name_target(struct inspection *inspection, const struct function_view *view,
                               const struct subject *subject,
                               const struct listed_instruction *instruction) {
  struct arena *arena = &inspection->arena;
  if (!instruction->target)
    return NULL;
  const char *import = subject_import_at(subject, instruction->slot);
  if (import)
    return arena_format(arena, "%s@plt", import);
  if ((import = subject_import_at(subject, instruction->target)))
    return arena_format(arena, "%s@got", import);

  uint64_t original = subject_original(subject, instruction->target);
  uint32_t block = graph_block_at(&view->graph, original);
  const char *name = subject_symbol_at(naming_subject(inspection), original, arena);
  if (block != NO_INDEX && instruction->flow != FLOW_ON &&
      view->graph.blocks.items[block].address == original)
    name = arena_format(arena, "B%" PRIu32, block);
  bool is_copy = original != instruction->target;
  if (!name && is_copy)
    return arena_format(arena, "the copy of %#" PRIx64, original);
  if (name && subject->is_output && !is_copy && subject_moved_function(subject, original))
    return arena_format(arena, "old %s", name);
  return name ? name : name_data(subject, instruction->target, arena);
}

static bool list_rows(struct inspection *inspection, const struct function_view *view,
                      const struct subject *subject, span_vector spans, row_vector *rows) {
  struct arena *arena = &inspection->arena;
  const struct list_request request = {subject->name, spans};
  struct list_reply reply;
  const struct exchange exchange = {arena, &list_request_type, &request, &list_reply_type, &reply};
  if (!pool_ask(inspection->workers, TASK_LIST, exchange, NULL, &inspection->error))
    return false;
  vector_each (instruction, &reply.instructions) {
    struct row row = {*instruction, instruction->address, .kind = RUN_COPY,
                      .target_name = name_target(inspection, view, subject, instruction)};
    const struct mapped_function *function = NULL;
    struct run run;
    if (subject->is_output &&
        map_index_find(subject->index, instruction->address, &function, &run)) {
      row.original = run_original(&run, instruction->address);
      row.kind = run.kind;
      row.inlined_at = run.inlined_at;
    } else if (inspection->output) {
      row.patch = subject_patch_in(inspection->output, row.original, instruction->bytes.size);
    }
    // A callee's blocks and counts are not the function's, even if it calls itself.
    row.block = row.inlined_at ? NO_INDEX : graph_block_at(&view->graph, row.original);
    vector_push(arena, rows, row);
  }
  return true;
}

// The first address from `address` on that the copy shows to start an instruction of the original.
static uint64_t next_boundary(const struct function_view *view, uint64_t address) {
  uint64_t next = view->address + view->size;
  for (enum piece piece = 0; piece < CODE_PIECES; piece++)
    vector_each (row, &view->after[piece])
      if (row->original >= address)
        next = min_u64(next, row->original);
  return next;
}

// In an output, an entry's patch may end inside an instruction, whose remains must not be decoded.
static span_vector spans_of_old_code(struct inspection *inspection,
                                     const struct function_view *view) {
  span_vector spans = {0};
  uint64_t start = view->address;
  uint64_t end = view->address + view->size;
  VECTOR(struct mapped_patch) patches = {0};
  if (!inspection->original && view->copy)
    vector_slice(&patches, &inspection->file->map.patches, start, end);
  vector_each (patch, &patches) {
    if (patch->kind != PATCH_ENTRY)
      continue;
    start = min_u64(start, patch->address);
    vector_push(&inspection->arena, &spans, {start, patch->address + patch->size - start});
    start = next_boundary(view, patch->address + patch->size);
  }
  vector_push(&inspection->arena, &spans, {start, end - start});
  return spans;
}

static bool list_code(struct inspection *inspection, struct function_view *view) {
  for (enum piece piece = 0; view->copy && piece < CODE_PIECES; piece++) {
    struct code_span span = {view->copy->pieces[piece].address, view->copy->pieces[piece].size};
    if (!list_rows(inspection, view, inspection->output, (span_vector){&span, 1, 0},
                   &view->after[piece]))
      return false;
  }
  return list_rows(inspection, view, naming_subject(inspection),
                   spans_of_old_code(inspection, view), &view->before);
}

static bool not_a_function(struct inspection *inspection, uint64_t address) {
  return fail(&inspection->error, "%s: no function is known at %#" PRIx64 "%s",
              inspection->file->path, address,
              inspection->original ? "" : "; --original would show those that were not moved");
}

// Asks the passes what they make of the function, with the references that the survey finds.
static bool analyze_original(struct inspection *inspection, uint64_t address,
                             struct function_view *view) {
  const struct subject *original = inspection->original;
  const struct image_job job = {.image = &original->image,
                                .name = original->name,
                                .recipe = default_recipe(MODE_OPTIMIZE),
                                .counts = &inspection->profile.counts};
  struct image_work work = {
      .arena = &inspection->arena, .workers = inspection->workers, .job = &job};
  if (!survey_in_workers(&work, &inspection->error))
    return fail_within(&inspection->error, "%s", original->path);
  if (work.refusal)
    return fail(&inspection->error, "bfarm refuses %s: %s", original->path, work.refusal);
  uint32_t region = region_at(&work.regions, address);
  if (region == NO_INDEX)
    return not_a_function(inspection, address);

  const struct graph_request request = {original->name, task_for(&work, region)};
  struct graph_reply reply;
  struct exchange exchange = {work.arena, &graph_request_type, &request, &graph_reply_type, &reply};
  if (!pool_ask(inspection->workers, TASK_GRAPH, exchange, NULL, &inspection->error))
    return false;
  *view = (struct function_view){
      .address = request.function.region.address,
      .size = request.function.region.size,
      .fate = reply.skip ? FATE_SKIPPED : FATE_MOVABLE,
      .skip = reply.skip,
      .has_counts = inspection->has_profile && reply.graph.blocks.count,
      .weight = counts_weight(&request.function.counts),
      .entries = reply.entries,
      .graph = reply.graph,
  };
  return true;
}

static bool find_in_output(struct inspection *inspection, uint64_t address,
                           struct function_view *view) {
  const struct mapped_function *moved = subject_moved_function(inspection->file, address);
  const struct function_name *name = function_name_around(&inspection->file->names, address);
  if (!moved && !name)
    return not_a_function(inspection, address);
  *view = (struct function_view){.address = moved ? moved->original : name->address,
                                 .size = moved ? moved->original_size : name->size,
                                 .fate = FATE_UNKNOWN};
  return true;
}

// Linking and verifying may drop a function that the passes accepted.
static void settle_fate(const struct inspection *inspection, struct function_view *view) {
  vector_each (skip, &inspection->rehearsal.skipped)
    if (skip->address == view->address) {
      view->fate = FATE_SKIPPED;
      view->skip = (enum skip_reason)skip->reason;
    }
  view->copy =
      inspection->output ? subject_moved_function(inspection->output, view->address) : NULL;
  if (view->copy)
    view->fate = FATE_MOVED;
}

bool inspect_function(struct inspection *inspection, const char *place) {
  uint64_t address = 0;
  if (!subject_find(inspection->file, place, &inspection->arena, &address, &inspection->error) &&
      (naming_subject(inspection) == inspection->file ||
       !subject_find(inspection->original, place, &inspection->arena, &address,
                     &inspection->error)))
    return false;
  // Inlined code belongs to the copy that holds it.
  const struct mapped_function *holder = NULL;
  struct run run;
  if (inspection->file->is_output &&
      map_index_find(inspection->file->index, address, &holder, &run))
    address = holder->original;

  struct function_view view;
  if (inspection->original ? !analyze_original(inspection, address, &view)
                           : !find_in_output(inspection, address, &view))
    return false;
  if (!inspection->output && inspection->has_profile && !view.skip && !try_rewriting(inspection))
    return false;
  view.name = subject_symbol_at(naming_subject(inspection), view.address, &inspection->arena);
  settle_fate(inspection, &view);
  if (!list_code(inspection, &view))
    return false;

  if (inspection->format == INSPECT_DOT)
    print_dot(inspection, &view);
  else if (inspection->format == INSPECT_JSON)
    print_listing_json(inspection, &view);
  else
    print_listing(inspection, &view);
  return true;
}
