#include "coordinator/image/variant.h"

#include <unistd.h>

#include "common/base/kernel.h"
#include "common/base/parallel.h"
#include "common/elf/checksum_file.h"
#include "common/profile/names.h"
#include "coordinator/files/guard.h"
#include "coordinator/files/path.h"
#include "coordinator/image/debug_file.h"
#include "coordinator/image/exclusions.h"
#include "coordinator/image/link/link.h"
#include "coordinator/image/new_glibc.h"
#include "coordinator/image/pipeline.h"
#include "coordinator/profile/packed.h"
#include "coordinator/store/attributes.h"

#define UNCOVERED_REASON "no profile covers it"

enum {
  MEMORY_PER_IMAGE = 4 << 20,   // What the coordinator holds for any image in flight.
  LEAST_SHARED_IMAGE = 2 << 20, // A smaller one is not worth starting threads for.
};

// Steps return false once nothing more is to be done, with the variant's outcome saying why.
struct making {
  struct workshop *workshop;
  const struct original *original;
  const struct variant_request *request;
  struct variant *variant;
  struct arena scratch;
  struct stat status; // Of the input, before anything was read.
  struct image image;
  bool is_open;
  bool is_digested;
  struct image snapshot;
  struct image_job job;
  struct image_profile profile;
  const char *why_no_counts; // NULL if there are some, or the recipe needs none.
  enum reason_code lack_of_counts;
  text_vector warnings;
  struct error error;
};

static const char *keep(const struct making *making, const char *text) {
  return arena_text(making->workshop->arena, text);
}

static bool stop(struct making *making, enum image_status status, enum reason_code code,
                 const char *reason) {
  outcome_overrule(&making->variant->outcome, status, code, keep(making, reason));
  making->variant->lacks_profile = false;
  return false;
}

static bool stop_on_error(struct making *making) {
  enum reason_code code = making->variant->is_damaged ? REASON_DAMAGED : REASON_FAILED;
  return stop(making, STATUS_FAILED, making->error.cause ? REASON_SYSTEM_ERROR : code,
              making->error.text);
}

static bool stop_without_profile(struct making *making) {
  stop(making, STATUS_UNCHANGED, making->lack_of_counts, making->why_no_counts);
  making->variant->lacks_profile = true;
  return false;
}

static bool do_without_profile(struct making *making, enum reason_code code, const char *reason) {
  making->lack_of_counts = code;
  making->why_no_counts = reason;
  making->variant->lacks_profile = true;
  return may_pay_without_copies(&making->image, &making->job.recipe) ||
         stop_without_profile(making);
}

static bool input_unchanged(const struct making *making) {
  return file_unchanged(making->job.name.path, &making->status,
                        making->is_digested ? &making->variant->input : NULL);
}

static struct profile_subject subject_of(const struct making *making) {
  return (struct profile_subject){&making->image, making->job.name, making->job.path,
                                  making->workshop->workers};
}

// So that the recipe, and with it the key, tells all that decides whether relocations are packed.
static void note_new_glibc(struct making *making) {
  const struct original *original = making->original;
  struct recipe *recipe = &making->job.recipe;
  if (switch_on(recipe, SWITCH_PACK_RELOCATIONS) && !original->is_in_package &&
      belongs_to_new_glibc(&making->workshop->searched_trees, &making->image, original->tree,
                           original->path))
    recipe->switches |= SWITCH_BIT(ASSUME_NEW_GLIBC);
}

// Most of a distribution has no profile. What needs no new tables either leaves here, mostly
// unread.
static bool open_input(struct making *making) {
  making->is_open = image_open(making->job.name.path, &making->image, &making->error);
  making->variant->is_damaged = !making->is_open && !making->error.cause;
  if (!making->is_open)
    return stop_on_error(making);
  note_new_glibc(making);
  // Counts know an image without a build-id by its digest, which is not yet taken.
  if (!making->image.build_id.size)
    return true;
  making->variant->outcome.build_id = bytes_to_hex(making->workshop->arena, making->image.build_id);
  struct profile_subject subject = subject_of(making);
  return !making->request->profiles || making->original->kept_profile.size ||
         profiles_mention(making->request->profiles, &subject) ||
         do_without_profile(making, REASON_NO_PROFILE, UNCOVERED_REASON);
}

static bool digest_input(struct making *making) {
  struct image_name *name = &making->job.name;
  making->is_digested = file_digest(making->image.file.descriptor, &name->digest, &making->error) &&
                        file_version_of(name->path, &making->status, name->digest,
                                        &making->variant->input, &making->error);
  return making->is_digested || stop_on_error(making);
}

struct profile_summary summarize_profile(const struct image_profile *profile) {
  return (struct profile_summary){.kind = profile->kind,
                                  .samples = profile->samples,
                                  .branches = profile->branches,
                                  .stale = profile->stale,
                                  .translated = profile->translated,
                                  .matched = (double)profile->matched / SHARE_SCALE,
                                  .weight = counts_weight(&profile->counts)};
}

static void add_warning(struct making *making, enum reason_code code, const char *warning) {
  struct outcome *outcome = &making->variant->outcome;
  vector_push(making->workshop->arena, &outcome->warnings, keep(making, warning));
  vector_push(making->workshop->arena, &outcome->warning_codes, code);
}

static bool take_profile(struct making *making) {
  struct image_profile *profile = &making->profile;
  struct profile_summary *summary = &making->variant->outcome.profile;
  bool has_counts = !counts_empty(&profile->counts);
  if (!has_counts && !profile->stale && !profile->recordings.count)
    return do_without_profile(making, REASON_NO_PROFILE, UNCOVERED_REASON);
  vector_each (warning, &profile->warnings)
    add_warning(making, *warning == profile->thinness ? REASON_THIN_PROFILE : REASON_UNFIT_PROFILE,
                *warning);
  profile->kind = keep(making, profile->kind); // A kept profile's is in the scratch arena.
  *summary = summarize_profile(profile);
  vector_each (id, &profile->recordings)
    vector_push(making->workshop->arena, &summary->recordings, keep(making, *id));
  texts_sort(&summary->recordings);
  if (has_counts)
    return true;
  return profile->stale
             ? do_without_profile(making, REASON_UNFIT_PROFILE, "its profile is from another build")
             : do_without_profile(making, REASON_NO_PROFILE, "its profile has no counts");
}

static bool find_counts(struct making *making) {
  struct profile_subject subject = subject_of(making);
  struct image_profile *profile = &making->profile;
  if (!making->request->profiles)
    return true;
  making->job.counts = &profile->counts;
  if (making->why_no_counts)
    return true;
  if (making->original->ignores_profiles)
    return do_without_profile(
        making, REASON_RELEASE_KEPT,
        "its package keeps its release, as the new profile is not clearly better");
  if (!profiles_file_count(making->request->profiles) && !making->original->kept_profile.size)
    return do_without_profile(making, REASON_NO_PROFILE, UNCOVERED_REASON);
  if (!image_profile_unpack(making->original->kept_profile, &making->scratch, profile) &&
      !profiles_for_image(making->request->profiles, &subject, &making->scratch, profile,
                          &making->error))
    return stop_on_error(making);
  if (making->request->keeps_profile && !counts_empty(&profile->counts)) {
    struct bytes packed = image_profile_pack(profile, &making->scratch);
    making->variant->profile =
        (struct bytes){arena_copy(making->workshop->arena, packed.data, packed.size), packed.size};
  }
  return take_profile(making);
}

static bool find_exclusions(struct making *making) {
  const address_vector *left_out = &making->request->left_out;
  address_vector *excluded = &making->job.excluded;
  if (!find_skipped_functions(&making->original->skip_functions, &making->image, &making->scratch,
                              excluded, &making->warnings, &making->error))
    return stop_on_error(making);
  vector_append(&making->scratch, excluded, left_out->items, left_out->count);
  vector_sort(excluded);
  return true;
}

// Of all that rewrite_image() reads, be it in the image or beside it.
static bool make_key(struct making *making) {
  const struct image_job *job = &making->job;
  struct digest debug;
  if (!debug_file_digest(job, &debug, &making->error))
    return stop_on_error(making);
  struct buffer key = {.arena = &making->scratch};
  struct digest digests[] = {making->workshop->own_build, job->name.digest, making->profile.digest,
                             debug, making->variant->input.attributes}; // One may be a signature.
  buffer_append(&key, digests, sizeof digests);
  record_pack(&recipe_type, &job->recipe, &key);
  buffer_uleb(&key, job->excluded.count);
  vector_each (address, &job->excluded)
    buffer_uleb(&key, *address);
  buffer_text(&key, job->path);
  buffer_uleb(&key, checksum_file_beside(job->name.path, &making->scratch) != NULL);
  making->variant->key = digest_of(buffer_bytes(&key));
  return true;
}

static void accept_result(struct variant *variant, const struct image_result *result) {
  variant->outcome.status = result->status;
  variant->outcome.reason = result->reason;
  variant->outcome.code = result->code;
  variant->outcome.result = result;
  // A worker's crash or other setback changes the output but not its key.
  struct digest bytes = {variant->key.low ^ result->rewritten.count,
                         variant->key.high ^ result->debug_setbacks};
  variant->content = digest_with_attributes(bytes, &variant->input);
}

static void close_files(struct image_job *job) {
  if (job->output >= 0)
    close(job->output);
  if (job->debug_output >= 0)
    close(job->debug_output);
  job->output = job->debug_output = -1;
}

static bool create_file(struct making *making, int *descriptor, const char **path) {
  struct workshop *workshop = making->workshop;
  *descriptor = workspace_create(&workshop->workspace, workshop->arena, path, &making->error);
  return *descriptor >= 0 || stop_on_error(making);
}

static bool create_files(struct making *making) {
  struct variant *variant = making->variant;
  close_files(&making->job);
  variant_remove_files(variant);
  bool created = create_file(making, &making->job.output, &variant->file) &&
                 create_file(making, &making->job.debug_output, &variant->debug_file);
  making->job.output_path = variant->file;
  return created;
}

static struct cached_files files_of(const struct making *making) {
  return (struct cached_files){making->image.file.descriptor, making->job.output,
                               making->job.debug_output, making->job.threads};
}

static bool take_from_cache(struct making *making) {
  struct workshop *workshop = making->workshop;
  const struct variant_request *request = making->request;
  struct variant *variant = making->variant;
  struct image_result *result = arena_new(workshop->arena, struct image_result);
  if (!cache_find(&workshop->cache, variant->key, workshop->arena, result))
    return false;
  accept_result(variant, result);
  if (result->status != STATUS_REWRITTEN ||
      (request->needs_files && !request->needs_files(request->context, variant)))
    return true;
  if (!create_files(making))
    return false;
  struct cached_files files = files_of(making);
  return cache_restore(&workshop->cache, variant->key, &files);
}

static bool check_snapshot(const struct making *making, int copy, struct error *error) {
  struct stat now;
  struct digest digest;
  if (!stat(making->job.name.path, &now) && same_file_version(&making->status, &now))
    return true;
  return file_digest(copy, &digest, error) &&
         (digest_equal(digest, making->job.name.digest) || fail(error, CHANGED_REASON));
}

// The pipeline trusts what it has checked once, so it gets a copy that no one can write to.
// Workers read the input itself, by its digest; one that trips over a change is only replaced.
static bool open_snapshot(void *context, struct error *error) {
  struct making *making = context;
  const char *path = NULL;
  int copy = workspace_create(&making->workshop->workspace, &making->scratch, &path, error);
  if (copy < 0)
    return false;
  bool copied =
      file_copy(making->image.file.descriptor, copy, error) && check_snapshot(making, copy, error);
  close(copy);
  bool opened = copied && image_open(path, &making->snapshot, error);
  unlink(path);
  return opened;
}

static bool alert_worker(void *context, struct error *error) {
  (void)error;
  const struct making *making = context;
  if (making->job.threads > 1)
    announce_image(making->workshop->workers, &making->job.name);
  return true;
}

static void remember(struct making *making) {
  struct workshop *workshop = making->workshop;
  const struct variant *variant = making->variant;
  struct cached_files files = files_of(making);
  if (making->request->is_throwaway || !input_unchanged(making) ||
      cache_store(&workshop->cache, variant->key, variant->outcome.result, &files, &making->error))
    return;
  if (!atomic_exchange(&workshop->has_cache_complained, true))
    say(workshop->messenger, SEVERITY_WARNING, "the cache %s is not being filled: %s",
        workshop->cache.folder, making->error.text);
}

static bool run_pipeline(struct making *making) {
  static parallel_step *const first_steps[] = {open_snapshot, alert_worker, NULL};
  struct workshop *workshop = making->workshop;
  // With a launcher, the jobs are mostly other machines'.
  if (making->image.file.bytes.size >= LEAST_SHARED_IMAGE)
    making->job.threads = (unsigned)min_u64(workshop->jobs, processor_count());
  if (!create_files(making))
    return false;
  if (!parallel_steps(making->job.threads, first_steps, making, &making->error))
    return stop_on_error(making);
  struct image_job job = making->job;
  job.image = &making->snapshot;
  struct image_result *result = arena_new(workshop->arena, struct image_result);
  rewrite_image(workshop->workers, &job, workshop->arena, result);
  image_close(&making->snapshot);
  workshop->retries += result->retries;
  accept_result(making->variant, result);
  remember(making);
  return true;
}

static void finish_files(struct making *making) {
  const struct image_job *job = &making->job;
  if (making->variant->outcome.status != STATUS_REWRITTEN || job->output < 0)
    return;
  fchmod(job->debug_output, S_IRUSR | S_IWUSR | (making->status.st_mode & (S_IRGRP | S_IROTH)));
  if (!copy_attributes(job->name.path, job->output, &making->scratch, &making->warnings,
                       &making->error))
    stop_on_error(making);
}

static void produce(struct making *making) {
  struct outcome *outcome = &making->variant->outcome;
  if (stat(making->job.name.path, &making->status)) {
    error_set_errno(&making->error, "cannot open");
    stop_on_error(making);
    return;
  }
  mapping_guard_begin();
  bool is_prepared = open_input(making) && digest_input(making) && find_counts(making) &&
                     find_exclusions(making) && make_key(making);
  mapping_guard_end();
  outcome->cached = is_prepared && take_from_cache(making);
  if (is_prepared && (outcome->cached || run_pipeline(making)))
    finish_files(making);
  if (is_prepared && making->why_no_counts && outcome->status == STATUS_UNCHANGED) {
    vector_append(&making->scratch, &making->warnings, outcome->result->warnings.items,
                  outcome->result->warnings.count);
    stop_without_profile(making);
  }
  if (making->why_no_counts && outcome->status == STATUS_REWRITTEN && outcome->code)
    outcome->code = making->lack_of_counts;
  if (!input_unchanged(making))
    stop(making, STATUS_FAILED, REASON_INPUT_CHANGED, CHANGED_REASON);
}

static void name_skips(struct making *making) {
  struct outcome *outcome = &making->variant->outcome;
  const struct image_result *result = outcome->result;
  size_t crashes = count_crashed_functions(result);
  outcome->skip_names =
      arena_new_array(making->workshop->arena, const char *, result->skipped.count);
  mapping_guard_begin();
  function_name_vector names = function_names(&making->image, &making->scratch);
  for (size_t i = 0; i < result->skipped.count; i++) {
    const struct skipped_function *skip = &result->skipped.items[i];
    const struct function_name *name = function_name_around(&names, skip->address);
    outcome->skip_names[i] = name ? keep(making, name->text) : NULL;
  }
  mapping_guard_end();
  if (crashes)
    add_warning(making, REASON_FAULT,
                arena_format(&making->scratch,
                             "%zu of its functions crashed a worker and stay as they were; "
                             "the output is sound, but this is a bug in bfarm",
                             crashes));
}

static void complete_outcome(struct making *making) {
  struct outcome *outcome = &making->variant->outcome;
  const struct image_result *result = outcome->result;
  if (outcome->status == STATUS_REWRITTEN && outcome->code == REASON_COMPILER_PROFILE)
    add_warning(making, outcome->code, "no function is moved: " OUTDONE_REASON);
  if (result)
    vector_append(&making->scratch, &making->warnings, result->warnings.items,
                  result->warnings.count);
  if (result && result->skipped.count)
    name_skips(making);
  vector_each (warning, &making->warnings)
    add_warning(making, REASON_FILE_WARNING, *warning);
}

const struct variant *make_variant(struct workshop *workshop, const struct original *original,
                                   const struct variant_request *request) {
  struct variant *variant = arena_new(workshop->arena, struct variant);
  struct making making = {workshop, original, request, .variant = variant};
  making.job = (struct image_job){
      .image = &making.image,
      .name.path = path_join(&making.scratch, original->tree, original->path),
      .recipe = request->recipe,
      .output = -1,
      .scratch = workshop->workspace.files,
      .root = workshop->root,
      .path = original->path,
      .given_debug_file = original->debug_file,
      .debug_output = -1,
      .debug_threads = workshop->jobs,
  };
  making.job.recipe.switches &= original->switches;
  produce(&making);
  close_files(&making.job);
  if (variant->outcome.status != STATUS_REWRITTEN) {
    variant_remove_files(variant);
    variant->file = variant->debug_file = NULL;
  }
  complete_outcome(&making);
  if (making.is_open)
    image_close(&making.image);
  arena_release(&making.scratch);
  return variant;
}

uint64_t variant_memory(const struct original *original, const struct recipe *recipe) {
  return MEMORY_PER_IMAGE + mode_infos[recipe->mode].memory_per_byte * original->size;
}

void variant_remove_files(const struct variant *variant) {
  if (variant && variant->file)
    unlink(variant->file);
  if (variant && variant->debug_file)
    unlink(variant->debug_file);
}
