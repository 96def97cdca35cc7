// The chunks that an output may have, in the order of their addresses unless they float. A row
// holds what is the same in every output, and its planner sets the rest. schemas/output.md
// describes each.
#include "common/model/index_parameters.h"
#include "common/unwind/sframe.h"
#include "coordinator/image/link/linker.h"

static bool is_counting(const struct linker *linker) {
  return linker->job->recipe->adds_counters;
}

static bool is_indexing(const struct linker *linker) {
  return linker->job->search;
}

// These give addresses to the copies, and to all that they refer to.
const struct chunk_row chunks_of_copies[] = {
    {plan_hot_text, .chunk = {".bfarm.text.hot", .alignment = 64, .access = PF_X}},
    {plan_cold_text, .chunk = {".bfarm.text.cold", .alignment = 64, .access = PF_X}},
    {plan_question_stubs, .chunk = {QUESTIONS_SECTION, .alignment = 32, .access = PF_X},
     is_indexing},
    {plan_index, .chunk = {INDEX_TEXT_SECTION, .alignment = 64, .access = PF_X}, is_indexing,
     may_get_index},
    {plan_index_state, .chunk = {INDEX_STATE_SECTION, .alignment = 8, .access = PF_W}, is_indexing},
    {plan_answers, .chunk = {ANSWERS_SECTION, .alignment = 4, .access = PF_W}, is_indexing},
    {plan_runtime, .chunk = {RUNTIME_TEXT_SECTION, .alignment = 16, .access = PF_X}, is_counting},
    {plan_counters, .chunk = {".bfarm.counters", .alignment = 8, .access = PF_W}, is_counting},
    {plan_jump_tables, .chunk = {".bfarm.tables", .alignment = 8}},
    {plan_exception_tables, .chunk = {".bfarm.exceptions", .alignment = 8}},
    {0},
};

// These may depend on those addresses, and on the patches to old code.
const struct chunk_row chunks_that_describe[] = {
    {plan_eh_frame, .chunk = {".eh_frame", .alignment = 4, .floats = true}},
    {plan_eh_frame_hdr, .chunk = {".eh_frame_hdr", .alignment = 4, .segment_type = PT_GNU_EH_FRAME,
                                  .needs_segment = true, .floats = true}},
    {plan_sframe, .chunk = {SFRAME_SECTION, .alignment = 8, .segment_type = SFRAME_SEGMENT_TYPE}},
    {plan_counts_front, .chunk = {".bfarm.counts", .alignment = 8}, is_counting},
    {plan_address_map, .chunk = {ADDRESS_MAP_SECTION, .alignment = 1, .floats = true}},
    // These are tied to the loader's tables.
    {plan_relocations, .chunk = {.name = ".rela.dyn"}},
    {plan_packed_relocations, .chunk = {".relr.dyn", SHT_RELR, .alignment = 8, .entry_size = 8,
                                        .joins_tables = true, .tag = DT_RELR}},
    {plan_version_needs, .chunk = {.name = ".gnu.version_r"}},
    {plan_dynamic_strings, .chunk = {.name = ".dynstr"}},
    {plan_names, .chunk = {".bfarm.names", .alignment = 1}},
    {plan_versions_of_names, .chunk = {".bfarm.names.versions", .alignment = 1}},
    {plan_hash, .chunk = {.name = ".hash"}},
    {plan_gnu_hash, .chunk = {.name = ".gnu.hash"}}, // Its filter gets the room that is left.
    {0},
};

static const struct chunk_row *const tables[] = {chunks_of_copies, chunks_that_describe};

static bool is_wanted(const struct linker *linker, const struct chunk_row *row) {
  return (!row->is_wanted || row->is_wanted(linker)) &&
         (!row->may_pay || row->may_pay(linker->job->image, linker->job->recipe));
}

bool any_chunk_may_pay(const struct image *image, const struct recipe *recipe) {
  for (size_t i = 0; i < COUNT_OF(tables); i++)
    for (const struct chunk_row *row = tables[i]; row->plan; row++)
      if (row->may_pay && row->may_pay(image, recipe))
        return true;
  return false;
}

chunk_vector expected_chunks(const struct linker *linker) {
  chunk_vector chunks = {0};
  if (!linker->copies.count && !any_chunk_may_pay(linker->job->image, linker->job->recipe))
    return chunks;
  for (size_t i = 0; i < COUNT_OF(tables); i++)
    for (const struct chunk_row *row = tables[i]; row->plan; row++)
      if (is_wanted(linker, row))
        vector_push(linker->arena, &chunks, row->chunk);
  return chunks;
}

bool add_chunks(struct linker *linker, const struct chunk_row *rows) {
  for (const struct chunk_row *row = rows; row->plan; row++) {
    struct chunk chunk = row->chunk;
    if (is_wanted(linker, row) && !row->plan(linker, &chunk))
      return false;
    linker->linked->pays |= row->may_pay && (chunk.size || chunk.bytes.size);
    output_add(linker->output, chunk);
  }
  return true;
}
