// What the stages of one image's pipeline share. It all lives in `arena`.
#pragma once

#include "common/base/directory.h"
#include "common/model/debug_task.h"
#include "coordinator/image/pipeline.h"

struct image_work {
  struct arena *arena;
  struct pool_client *workers;
  const struct image_job *job;
  uint64_t retries;
  uint32_t debug_setbacks; // As in the result.

  struct directory count_directories[COUNT_VECTORS]; // Of the job's counts, after the survey.

  const char *refusal;
  enum reason_code refusal_code;
  region_vector regions;
  reference_vector references; // By target, each once.
  bool passes_scratch;         // As in a function's task.
  bool diverts_signals;        // A handler may return for a function, so none is inlined.
  bool forgoes_inlining;       // For that reason alone.
  finding_vector findings;     // After the survey, only those of data, in ranges apart.
  finding_vector left_alone;   // As in a request to rewrite.

  struct loader_search loader_search;
  bool gets_index;

  reference_vector old_calls; // From functions that stay to those that are copied, or their gates.

  bool *is_rare;             // For each region.
  bool *is_planned;          // For each region.
  index_vector planned;      // Regions whose fragments are yet to be made.
  fragment_vector fragments; // By address, skipped ones too.

  described_vector described; // If breakpoints are kept, only these take part in inlining.
  address_vector *callees; // For each region, those that it may inline. NULL until they are chosen.
  uint64_t price;          // As in a function's task.
};

// tasks.c: the stages that run in workers.
bool survey_in_workers(struct image_work *work, struct error *error);
bool rewrite_in_workers(struct image_work *work, struct error *error);
bool find_old_calls(struct image_work *work, struct error *error);

// findings.c. Keeps only the assignments among `uses`, and returns the regions that may read them.
index_vector match_variables(struct image_work *work, variable_use_vector *uses);
// Skips the functions that the findings cover.
void apply_findings(struct image_work *work);

// loader_index.c, before any function is planned. Returns a warning if the recipe asks for an index
// of symbols, and the image is a loader that cannot have one.
const char *choose_index(struct image_work *work);

// plan.c. The first chooses the functions to copy. The second adds those that their fragments show
// to be needed as well, and returns whether there are any.
void plan_functions(struct image_work *work);
bool plan_callees(struct image_work *work);

// worth.c. Whether processes do too little in the image to repay the mapping of any copies.
bool runs_too_briefly(const struct image_work *work);
// For each region, whether it ran too rarely for a copy to be worth its bytes.
bool *find_rare_functions(const struct image_work *work);

// inlining.c: plans anew the functions that may inline others, and returns whether there are any.
bool plan_inlining(struct image_work *work);

// Turns retarget_calls off where it would not pay.
void suit_old_calls(const struct image_work *work, struct recipe *recipe);
// Whether the compiler had a better profile than the job has, so that nothing is to be gained.
bool is_profile_outdone(const struct image_work *work);

// The job's counts for one region.
struct counts counts_of_region(const struct image_work *work, const struct region *region);
// All that a worker is told about one region.
struct function_task task_for(const struct image_work *work, uint32_t index);

// figures.c
struct address_map;
void list_functions(const struct image_work *work, struct arena *arena,
                    struct image_result *result);
void measure_output(const struct image_work *work, const struct address_map *map,
                    struct image_figures *figures);
