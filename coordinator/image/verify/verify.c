#include "coordinator/image/verify/verify.h"

#include <inttypes.h>

#include "common/base/parallel.h"
#include "common/elf/front.h"
#include "common/model/twins.h"
#include "coordinator/image/verify/comparison.h"

struct verification {
  const struct verify_job *job;
  struct pool_client *workers;
  uint64_t *retries;
  struct image output;
  struct verify_request request;
  struct address_map map;
  struct arena *arena;
  verify_failure_vector *failures;
};

static uint64_t weigh(void *context, size_t item) {
  const struct verification *verification = context;
  return verification->map.functions.items[item].original_size;
}

static void request(void *context, size_t first, size_t count, struct buffer *out) {
  struct verify_request shard = ((const struct verification *)context)->request;
  shard.first = (uint32_t)first;
  shard.count = (uint32_t)count;
  record_pack(&verify_request_type, &shard, out);
}

static bool accept(void *context, size_t first, size_t count, struct bytes packed,
                   struct error *error) {
  (void)first;
  (void)count;
  struct verification *verification = context;
  struct verify_reply reply = {0};
  if (!record_unpack(&verify_reply_type, packed, verification->arena, &reply, error))
    return false;
  vector_append(verification->arena, verification->failures, reply.failures.items,
                reply.failures.count);
  return true;
}

static void give_up(void *context, size_t item) {
  struct verification *verification = context;
  vector_push(verification->arena, verification->failures,
              {verification->map.functions.items[item].original, "checking it crashed a worker"});
}

// A patch excuses a change only because a worker checks it, along with its function or the index.
static bool check_patch_list(const struct image *input, const struct address_map *map,
                             struct error *error) {
  uint64_t end = 0;
  vector_each (patch, &map->patches) {
    if (patch->function != SERVES_INDEX && !vector_find(&map->functions, patch->function))
      return fail(error, "the patch at %#" PRIx64 " serves no copy", patch->address);
    if (patch->address < end)
      return fail(error, "the patch at %#" PRIx64 " overlaps another", patch->address);
    end = patch->address + patch->size;
    const struct section *section = image_section_at(input, patch->address);
    if (!section || !(section->header.sh_flags & SHF_EXECINSTR) ||
        end > section->header.sh_addr + section->bytes.size)
      return fail(error, "the patch at %#" PRIx64 " lies outside code", patch->address);
  }
  return true;
}

// An output without new code has the input's tables, whatever state those are in.
static bool keeps_unwind_tables(const struct comparison *files) {
  const Elf64_Phdr *before = image_segment_of_type(files->input, PT_GNU_EH_FRAME);
  const Elf64_Phdr *after = image_segment_of_type(files->output, PT_GNU_EH_FRAME);
  bool keeps = !files->map->functions.count && !files->map->patches.count &&
               (before ? after && before->p_vaddr == after->p_vaddr : !after);
  vector_each (section, &files->input->sections)
    if (is_unwind_table(section))
      keeps &=
          bytes_equal(section->bytes, twin_section(files->input, files->output, section)->bytes);
  return keeps;
}

static bool check_file(void *context, struct error *error) {
  const struct verification *verification = context;
  struct arena scratch = {0};
  struct comparison files = {verification->job->image, &verification->output, &verification->map,
                             &scratch, error};
  struct frames frames;
  bool sound = check_patch_list(files.input, files.map, error) && compare_loaded_bytes(&files) &&
               frames_read(files.input, &scratch, &frames, error) &&
               check_relocations(&files, &frames) &&
               (keeps_unwind_tables(&files) || compare_unwind_records(&files, &frames)) &&
               compare_sframes(&files);
  arena_release(&scratch);
  file_forget_pages(&files.output->file);
  file_forget_pages(&files.input->file);
  return sound || fail_within(error, "the output failed verification");
}

static bool has_index(const struct address_map *map) {
  vector_each (patch, &map->patches)
    if (patch->function == SERVES_INDEX)
      return true;
  return false;
}

// No function could be dropped to mend it.
static bool check_index(struct verification *verification, struct error *error) {
  struct verify_request request = verification->request;
  struct verify_reply reply = {0};
  request.is_of_index = true;
  struct exchange exchange = {verification->arena, &verify_request_type, &request,
                              &verify_reply_type, &reply};
  return pool_ask(verification->workers, TASK_VERIFY, exchange, verification->retries, error) &&
         (!reply.failures.count ||
          fail(error, "the output failed verification: %s", reply.failures.items->message));
}

static bool check_functions(void *context, struct error *error) {
  struct verification *verification = context;
  const struct work work = {
      TASK_VERIFY, verification->map.functions.count, verification, weigh, request, accept,
      give_up};
  return pool_run(verification->workers, &work, verification->retries, error) &&
         (!has_index(&verification->map) || check_index(verification, error));
}

bool verify_output(struct pool_client *workers, const struct verify_job *job, struct arena *arena,
                   verify_failure_vector *failures, uint64_t *retries, struct error *error) {
  static parallel_step *const checks[] = {check_file, check_functions, NULL};
  struct verification verification = {.job = job,
                                      .workers = workers,
                                      .retries = retries,
                                      .request = {.image = job->name,
                                                  .output.path = job->output_path,
                                                  .binds_locally = job->binds_locally},
                                      .arena = arena,
                                      .failures = failures};
  struct image *output = &verification.output;
  *failures = (verify_failure_vector){0};
  if (!image_open(job->output_path, output, error))
    return fail_within(error, "the output failed verification");
  bool sound = address_map_read(output, &output->arena, &verification.map, error) ||
               fail_within(error, "the output failed verification");
  if (sound)
    verification.request.output.digest = address_map_digest(output);
  sound = sound && parallel_steps(job->threads, checks, &verification, error);
  image_close(output);
  // Shards are answered in any order.
  vector_sort(failures);
  return sound;
}
