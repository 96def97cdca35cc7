#include "coordinator/batch/package.h"

#include "coordinator/image/schedule.h"

enum {
  COMPRESSOR_MEMORY = 96 << 20,
  BYTES_FOR_A_COMPRESSOR = 2 << 20, // Of the package. A smaller one keeps only one thread busy.
};

const struct release *release_of_same_input(const struct package *package) {
  const struct release *last = package->last;
  struct arena scratch = {0};
  bool is_same =
      last && !strcmp(last->input_digest, digest_name(&scratch, package->version.digest));
  arena_release(&scratch);
  return is_same ? last : NULL;
}

bool has_clients(const struct package *package) {
  return package->last && (package->last->is_listed || !package->last->is_stock);
}

void rule_out_members(struct batch *batch, struct package *package, enum reason_code code,
                      const char *reason) {
  reason = arena_text(&batch->arena, reason);
  vector_each (member, &package->members) {
    struct candidate *candidate = (*member)->candidate;
    if (!candidate_is_rewritten(candidate))
      continue;
    candidate->ruled_out = (struct ruling){STATUS_UNCHANGED, code, reason};
    variant_remove_files(candidate->variant);
  }
  if (package->item.outcome.status == STATUS_UNCHANGED && !package->is_excluded)
    outcome_overrule(&package->item.outcome, STATUS_UNCHANGED, code, reason);
}

struct round_of_packages {
  struct batch *batch;
  const package_list *packages;
  void (*visit)(struct batch *batch, struct package *package);
};

static void visit_one(void *context, size_t index) {
  const struct round_of_packages *round = context;
  round->visit(round->batch, round->packages->items[index]);
}

void for_each_package(struct batch *batch, const package_list *packages, const char *step,
                      void (*visit)(struct batch *batch, struct package *package)) {
  struct schedule schedule = {step, visit_one,
                              .context = &(struct round_of_packages){batch, packages, visit}};
  vector_each (package, packages) {
    const struct input_file *input = (*package)->item.input;
    uint64_t size = (uint64_t)input->status.st_size;
    uint64_t threads = min_u64(1 + size / BYTES_FOR_A_COMPRESSOR, batch->workshop.jobs);
    schedule_add(&schedule, input->path, threads * COMPRESSOR_MEMORY + size, &batch->arena);
  }
  schedule_run(&batch->workshop, &schedule);
}
