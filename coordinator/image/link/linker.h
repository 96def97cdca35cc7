// What the steps of link_image() share.
#pragma once

#include <stdatomic.h>

#include "common/base/directory.h"
#include "common/unwind/frames.h"
#include "coordinator/image/link/link.h"
#include "coordinator/image/link/target.h"
#include "coordinator/image/output/output.h"

struct copy {
  uint64_t original;
  const struct fragment *fragment;
  uint64_t addresses[PIECE_COUNT];
  uint32_t patched_bytes;      // At the start of the original.
  atomic_bool is_out_of_reach; // Its pieces may be written by different threads.
};

struct moved_entry {
  uint64_t original;
  uint64_t address;
  const struct copy *copy;
};

struct linker {
  const struct link_job *job;
  const struct link_target *target;
  struct arena *arena;
  struct arena contents; // For what is of no use once the output is written.
  struct error *error;   // Of planning.
  struct linked *linked;
  struct output *output;
  VECTOR(struct copy) copies; // By original address.
  struct directory copy_directory;
  index_vector order; // Of all copies. The first `hot_count` are expected to run.
  size_t hot_count;
  VECTOR(struct moved_entry) entries; // By original address.
  struct directory entry_directory;

  // What one chunk leaves for later ones.
  uint64_t end_of_code;
  struct unwind_tables *unwind_tables;
  struct runtime *runtime;
  struct index_code *index;
  struct stubs *stubs;
  struct copy_names *names;
  struct packing *packing;
};

// The copy of the function that holds `address`, or NO_INDEX.
uint32_t copy_at(const struct linker *linker, uint64_t address);

// For `return refuse(...)`: the error is a reason to refuse the image, and no failure.
bool refuse(struct linker *linker);

// order.c
void order_copies(struct linker *linker);

// Gives the chunk its content. One that stays empty is left out.
typedef bool chunk_planner(struct linker *linker, struct chunk *chunk);
chunk_planner plan_hot_text, plan_cold_text, plan_jump_tables, plan_exception_tables; // pieces.c
chunk_planner plan_runtime, plan_counters, plan_counts_front;                         // runtime.c
chunk_planner plan_index, plan_index_state;                                           // index.c
chunk_planner plan_question_stubs, plan_answers;                                      // questions.c
chunk_planner plan_eh_frame, plan_eh_frame_hdr;                                       // unwind.c
chunk_planner plan_sframe;                                                            // sframe.c
chunk_planner plan_address_map;                                                       // map.c
chunk_planner plan_names, plan_versions_of_names, plan_hash;                          // names.c
chunk_planner plan_gnu_hash;                                                          // filter.c
chunk_planner plan_relocations, plan_packed_relocations; // relocations.c
chunk_planner plan_version_needs, plan_dynamic_strings;

// names.c, for plan_gnu_hash().
void add_names_to_gnu_hash(struct linker *linker, struct chunk *chunk);

// relocations.c: a guess, and whether the planned tables are worth an output without segments.
bool may_tables_pay(const struct image *image, const struct recipe *recipe);
bool tables_pay(const struct linker *linker);

struct chunk_row {
  chunk_planner *plan; // NULL ends a table.
  struct chunk chunk;
  bool (*is_wanted)(const struct linker *linker); // NULL if any output may have it.
  // Only for a chunk that is worth an output even where no function is copied. It is planned where
  // this first guess holds, and pays unless its planner leaves it empty.
  bool (*may_pay)(const struct image *image, const struct recipe *recipe);
};

// chunks.c
extern const struct chunk_row chunks_of_copies[], chunks_that_describe[];
bool any_chunk_may_pay(const struct image *image, const struct recipe *recipe);
chunk_vector expected_chunks(const struct linker *linker);
bool add_chunks(struct linker *linker, const struct chunk_row *rows);

// resolve.c. Once all is placed, tells where original addresses have gone, and fills in fix-ups.
void index_entries(struct linker *linker);
const struct moved_entry *find_entry(const struct linker *linker, uint64_t original);
bool apply_fixup(const struct linker *linker, const struct copy *copy, const struct fixup *fixup,
                 uint8_t *piece);

// redirect.c: changes to the input's own bytes. Those with no `copy` serve the index.
void patch_input(struct linker *linker);
void patch_bytes(struct linker *linker, const struct copy *copy, enum patch_kind kind,
                 uint64_t address, struct bytes bytes);

// index.c. The second appends the index's CIEs to `frames`, and its FDEs to `added`.
void patch_searches(struct linker *linker);
bool add_index_frames(const struct linker *linker, struct arena *arena, struct frames *frames,
                      fde_vector *added);

// questions.c, for a loader that gets the index.
void patch_questions(struct linker *linker);
bool add_stub_frames(const struct linker *linker, struct arena *arena, const struct frames *frames,
                     fde_vector *added);

// traps.c, once the entries are patched.
void trap_old_code(struct linker *linker);
