#include "coordinator/batch/process.h"

#include <unistd.h>
#include <uv.h>

#include "common/base/parallel.h"
#include "common/profile/names.h"
#include "coordinator/batch/key.h"
#include "coordinator/batch/outputs.h"
#include "coordinator/batch/schedule.h"
#include "coordinator/batch/settings.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/guard.h"
#include "coordinator/files/path.h"
#include "coordinator/report/summary.h"
#include "coordinator/store/attributes.h"
#include "coordinator/store/result.h"

enum {
  MEMORY_PER_IMAGE = 4 << 20,   // What the coordinator holds for any image in flight.
  LEAST_SHARED_IMAGE = 2 << 20, // A smaller one is not worth starting threads for.
  MOST_SHOWN_WARNINGS = 20,
  FEW_IMAGES = 20, // In a larger batch, images without a profile get no line each.
};

// Steps return false once nothing more is to be done, with `result` saying why.
struct attempt {
  struct batch *batch;
  struct item *item;
  const struct pass *pass;
  struct arena arena;
  struct image image;
  bool is_open;
  bool is_digested;
  struct image snapshot;
  struct stat version; // Of the input, before anything was read.
  struct image_job job;
  struct image_profile profile;
  struct image_result result;
  bool has_result; // From the pipeline or the cache.
  text_vector warnings;
  struct error error;
};

static bool stop(struct attempt *attempt, enum image_status status, const char *reason) {
  attempt->result = (struct image_result){.status = status, .reason = reason};
  attempt->has_result = false;
  return false;
}

static bool stop_on_error(struct attempt *attempt) {
  return stop(attempt, STATUS_FAILED, attempt->error.text);
}

static bool stop_without_profile(struct attempt *attempt, const char *reason) {
  const struct item *item = attempt->item;
  return item->untrained_reason ? stop(attempt, item->untrained_status, item->untrained_reason)
                                : stop(attempt, STATUS_UNCHANGED, reason);
}

static bool input_unchanged(const struct attempt *attempt) {
  const struct image_name *name = &attempt->job.name;
  return file_unchanged(name->path, &attempt->version, attempt->is_digested ? &name->digest : NULL);
}

static bool open_input(struct attempt *attempt) {
  attempt->is_open = image_open(attempt->job.name.path, &attempt->image, &attempt->error);
  attempt->item->is_damaged = !attempt->is_open && !attempt->error.cause;
  if (!attempt->is_open)
    return stop_on_error(attempt);
  if (attempt->image.build_id.size)
    attempt->item->outcome.build_id =
        batch_keep_text(attempt->batch, bytes_to_hex(&attempt->arena, attempt->image.build_id));
  return true;
}

static struct profile_subject subject_of(const struct attempt *attempt) {
  return (struct profile_subject){&attempt->image, attempt->job.name, attempt->job.path,
                                  attempt->batch->request.workers};
}

static bool find_counts(struct attempt *attempt) {
  struct profile_subject subject = subject_of(attempt);
  struct image_profile *profile = &attempt->profile;
  if (!profiles_for_image(attempt->pass->profiles, &subject, &attempt->arena, profile,
                          &attempt->error))
    return stop_on_error(attempt);
  vector_append(&attempt->arena, &attempt->warnings, profile->warnings.items,
                profile->warnings.count);
  attempt->job.counts = &profile->counts;
  return !counts_empty(&profile->counts) ||
         stop_without_profile(attempt, profile->stale ? "its profile is from another build"
                                                      : "its profile has no counts");
}

// Settles all that the pipeline is to be given. Most of a distribution has no profile, and leaves
// here with only its headers read.
static bool prepare_job(struct attempt *attempt, const struct image_settings *settings) {
  struct image_job *job = &attempt->job;
  job->recipe = recipe_for(attempt->pass->mode, attempt->batch->manifest->seed, settings->switches);
  if (!open_input(attempt))
    return false;
  struct profile_subject subject = subject_of(attempt);
  // Counts know an image without a build-id by its digest, which is not yet taken.
  if (uses_profile(&job->recipe) && attempt->image.build_id.size &&
      !profiles_mention(attempt->pass->profiles, &subject))
    return stop_without_profile(attempt, "no profile covers it");
  if (!file_digest(attempt->image.file.descriptor, &job->name.digest, &attempt->error))
    return stop_on_error(attempt);
  attempt->is_digested = true;
  attempt->item->version = input_version_of(job->name.path, &attempt->version, job->name.digest);
  if (uses_profile(&job->recipe) && !find_counts(attempt))
    return false;
  if (!find_skipped_functions(settings, &attempt->image, &attempt->arena, &job->excluded,
                              &attempt->warnings, &attempt->error))
    return stop_on_error(attempt);
  vector_each (blame, &attempt->item->outcome.blamed)
    vector_push(&attempt->arena, &job->excluded, blame->address);
  vector_append(&attempt->arena, &job->excluded, attempt->pass->excluded.items,
                attempt->pass->excluded.count);
  vector_sort(&job->excluded);
  return job_key(job, attempt->profile.digest, attempt->batch->own_build, &attempt->item->key,
                 &attempt->error) ||
         stop_on_error(attempt);
}

static struct publication publication_of(const struct item *item, const struct image_result *result,
                                         struct arena *arena) {
  const struct input *input = &item->input;
  // A worker's crash changes the output but not its key.
  struct digest content = {item->key.low ^ result->rewritten.count, item->key.high};
  struct publication publication = {
      .source = item->outcome.package ? item->outcome.package : input->path,
      .input = item->outcome.package ? *item->package_version : item->version,
      .debug_path = result->wrote_debug_output ? debug_path_for(arena, result->build_id) : NULL,
      .content = attributes_key(content, path_join(arena, item->root, input->path)),
      .staged = item->staged,
      .staged_debug = item->staged_debug,
  };
  if (!item->outcome.package) {
    publication.path = input->path;
    publication.hard_links = input->hard_links;
    publication.links = input->links;
  }
  return publication;
}

static bool is_held(const struct item *item, const struct pass *pass) {
  return pass->hold || item->outcome.package;
}

static bool create_file(struct attempt *attempt, int *descriptor, const char **staged) {
  const char *path = NULL;
  *descriptor =
      workspace_create(&attempt->batch->workspace, &attempt->arena, &path, &attempt->error);
  *staged = batch_keep_text(attempt->batch, path);
  return *descriptor >= 0 || stop_on_error(attempt);
}

static void close_files(struct image_job *job) {
  if (job->output >= 0)
    close(job->output);
  if (job->debug_output >= 0)
    close(job->debug_output);
  job->output = job->debug_output = -1;
}

static bool create_files(struct attempt *attempt) {
  struct item *item = attempt->item;
  close_files(&attempt->job);
  item_unstage(item);
  bool created = create_file(attempt, &attempt->job.output, &item->staged) &&
                 create_file(attempt, &attempt->job.debug_output, &item->staged_debug);
  attempt->job.output_path = item->staged;
  return created;
}

static struct cached_files files_of(const struct attempt *attempt) {
  return (struct cached_files){attempt->image.file.descriptor, attempt->job.output,
                               attempt->job.debug_output, attempt->job.threads};
}

// If the output folder has the image already, not even the cached bytes are needed.
static bool take_from_cache(struct attempt *attempt) {
  struct batch *batch = attempt->batch;
  struct item *item = attempt->item;
  if (!cache_find(&batch->cache, item->key, &attempt->arena, &attempt->result))
    return false;
  if (attempt->result.status != STATUS_REWRITTEN || attempt->pass->results_only)
    return true;
  struct publication publication = publication_of(item, &attempt->result, &attempt->arena);
  if (!is_held(item, attempt->pass) && is_published(&batch->site, &publication))
    return true;
  if (!create_files(attempt))
    return false;
  struct cached_files files = files_of(attempt);
  return cache_restore(&batch->cache, item->key, &files);
}

static bool check_snapshot(const struct attempt *attempt, int copy, struct error *error) {
  struct stat now;
  struct digest digest;
  if (!stat(attempt->job.name.path, &now) && same_file_version(&attempt->version, &now))
    return true;
  return file_digest(copy, &digest, error) &&
         (digest_equal(digest, attempt->job.name.digest) || fail(error, CHANGED_REASON));
}

// The pipeline trusts what it has checked once, so it gets a copy that no one can write to.
// Workers read the input itself, by its digest; one that trips over a change is only replaced.
static bool open_snapshot(void *context, struct error *error) {
  struct attempt *attempt = context;
  const char *path = NULL;
  int copy = workspace_create(&attempt->batch->workspace, &attempt->arena, &path, error);
  if (copy < 0)
    return false;
  bool copied = file_copy(attempt->image.file.descriptor, copy, error) &&
                check_snapshot(attempt, copy, error);
  close(copy);
  bool opened = copied && image_open(path, &attempt->snapshot, error);
  unlink(path);
  return opened;
}

static bool alert_worker(void *context, struct error *error) {
  (void)error;
  const struct attempt *attempt = context;
  if (attempt->job.threads > 1)
    announce_image(attempt->batch->request.workers, &attempt->job.name);
  return true;
}

static void remember(struct attempt *attempt) {
  struct batch *batch = attempt->batch;
  struct cached_files files = files_of(attempt);
  if (attempt->pass->excluded.count || !input_unchanged(attempt) ||
      cache_store(&batch->cache, attempt->item->key, &attempt->result, &files, &attempt->error))
    return;
  if (!atomic_exchange(&batch->cache_complained, true))
    batch_say(batch, SEVERITY_WARNING, "the cache %s is not being filled: %s", batch->cache.folder,
              attempt->error.text);
}

static bool run_pipeline(struct attempt *attempt) {
  static parallel_step *const first_steps[] = {open_snapshot, alert_worker, NULL};
  // With a launcher, the jobs are mostly other machines'.
  if (attempt->image.file.bytes.size >= LEAST_SHARED_IMAGE)
    attempt->job.threads =
        (unsigned)min_u64(attempt->batch->request.jobs, uv_available_parallelism());
  if (!create_files(attempt))
    return false;
  if (!parallel_steps(attempt->job.threads, first_steps, attempt, &attempt->error))
    return stop_on_error(attempt);
  struct image_job job = attempt->job;
  job.image = &attempt->snapshot;
  attempt->result = (struct image_result){0};
  rewrite_image(attempt->batch->request.workers, &job, &attempt->arena, &attempt->result);
  image_close(&attempt->snapshot);
  attempt->batch->retries += attempt->result.retries;
  remember(attempt);
  return true;
}

static bool finish_files(struct attempt *attempt) {
  struct image_job *job = &attempt->job;
  struct stat *input = &attempt->version;
  if (attempt->result.status != STATUS_REWRITTEN || job->output < 0)
    return true;
  if (!copy_attributes(job->name.path, job->output, &attempt->arena, &attempt->warnings,
                       &attempt->error))
    return stop_on_error(attempt);
  fchmod(job->debug_output, S_IRUSR | S_IWUSR | (input->st_mode & (S_IRGRP | S_IROTH)));
  return true;
}

static void produce(struct attempt *attempt, const struct image_settings *settings) {
  struct item *item = attempt->item;
  if (item->input.kind != INPUT_IMAGE) {
    stop(attempt, item->input.kind == INPUT_BAD ? STATUS_FAILED : STATUS_REFUSED,
         item->input.reason);
    return;
  }
  if (stat(attempt->job.name.path, &attempt->version)) {
    error_set_errno(&attempt->error, "cannot open");
    stop_on_error(attempt);
    return;
  }
  mapping_guard_begin();
  bool prepared = prepare_job(attempt, settings);
  mapping_guard_end();
  if (prepared) {
    item->outcome.cached = take_from_cache(attempt);
    attempt->has_result = item->outcome.cached || run_pipeline(attempt);
    finish_files(attempt);
  }
  if (!input_unchanged(attempt))
    stop(attempt, STATUS_FAILED, CHANGED_REASON);
}

static void describe_skips(struct attempt *attempt) {
  struct outcome *outcome = &attempt->item->outcome;
  size_t crashes = 0;
  mapping_guard_begin();
  function_name_vector names = function_names(&attempt->image, &attempt->arena);
  for (size_t i = 0; i < outcome->result->skipped.count; i++) {
    const struct skipped_function *skip = &outcome->result->skipped.items[i];
    const struct function_name *name = function_name_around(&names, skip->address);
    outcome->skip_names[i] = name ? batch_keep_text(attempt->batch, name->text) : NULL;
    crashes += skip->reason == SKIP_WORKER_CRASH;
  }
  mapping_guard_end();
  if (crashes)
    batch_warn_about(attempt->batch, attempt->item,
                     arena_format(&attempt->arena,
                                  "%zu of its functions crashed a worker and stay as they were; "
                                  "the output is sound, but this is a bug in bfarm",
                                  crashes));
}

// Moves what the report needs into the batch's arena.
static void record_outcome(struct attempt *attempt) {
  struct batch *batch = attempt->batch;
  struct outcome *outcome = &attempt->item->outcome;
  const struct image_result *result = &attempt->result;
  if (result->status != STATUS_REWRITTEN)
    item_settle(batch, attempt->item, result->status, result->reason ? result->reason : "");
  outcome->status = result->status;
  vector_each (warning, &attempt->warnings)
    batch_warn_about(batch, attempt->item, *warning);
  vector_each (warning, &result->warnings)
    batch_warn_about(batch, attempt->item, *warning);
  const struct image_profile *profile = &attempt->profile;
  if (profile->kind)
    outcome->profile = (struct profile_summary){batch_keep_text(batch, profile->kind),
                                                profile->samples,
                                                profile->branches,
                                                profile->stale,
                                                profile->translated,
                                                (double)profile->matched / SHARE_SCALE,
                                                counts_weight(&profile->counts)};
  if (!attempt->has_result)
    return;
  struct buffer packed = {.arena = &attempt->arena};
  image_result_pack(result, &packed);
  pthread_mutex_lock(&batch->lock);
  outcome->result = arena_new(&batch->arena, struct image_result);
  image_result_unpack(buffer_bytes(&packed), &batch->arena, outcome->result);
  outcome->skip_names = arena_new_array(&batch->arena, const char *, result->skipped.count);
  pthread_mutex_unlock(&batch->lock);
  if (result->skipped.count)
    describe_skips(attempt);
}

void process_item(struct batch *batch, struct item *item, const struct pass *pass) {
  item_unstage(item);
  item->outcome = (struct outcome){
      .path = item->outcome.path, .blamed = item->outcome.blamed, .package = item->outcome.package};
  struct attempt attempt = {.batch = batch, .item = item, .pass = pass};
  attempt.job = (struct image_job){
      .image = &attempt.image,
      .name.path = path_join(&attempt.arena, item->root, item->input.path),
      .output = -1,
      .root = batch->manifest->root,
      .path = item->input.path,
      .debug_output = -1,
  };
  struct image_settings settings = settings_for(batch->manifest, &item->input, &attempt.arena);
  if (settings.exclude)
    stop(&attempt, STATUS_UNCHANGED, EXCLUDED_REASON);
  else if (item->condemned)
    stop(&attempt, STATUS_FAILED, item->condemned);
  else
    produce(&attempt, &settings);
  close_files(&attempt.job);
  record_outcome(&attempt);
  if (attempt.is_open)
    image_close(&attempt.image);
  arena_release(&attempt.arena);
  if (!is_held(item, pass))
    publish_item(batch, item);
}

void announce_item(struct batch *batch, const struct item *item) {
  const struct outcome *outcome = &item->outcome;
  if (batch_cancelled(batch))
    return;
  struct arena arena = {0};
  vector_each (warning, &outcome->warnings) {
    size_t earlier = batch->image_warnings++;
    if (earlier < MOST_SHOWN_WARNINGS)
      batch_say(batch, SEVERITY_WARNING, "%s: %s", outcome->path, *warning);
    else if (earlier == MOST_SHOWN_WARNINGS)
      batch_say(batch, SEVERITY_WARNING, "further warnings about images are only in the report");
  }
  if (outcome->status == STATUS_FAILED)
    batch_say(batch, SEVERITY_ERROR, "%s: %s", outcome->path, outcome->reason);
  else if (outcome->status != STATUS_UNCHANGED || outcome->result ||
           batch->images.count + batch->packages.count <= FEW_IMAGES)
    batch_say(batch, SEVERITY_DETAIL, "%s", describe_outcome(outcome, &arena));
  arena_release(&arena);
}

void publish_item(struct batch *batch, struct item *item) {
  if (item->outcome.status == STATUS_REWRITTEN) {
    struct arena arena = {0};
    struct publication publication = publication_of(item, item->outcome.result, &arena);
    struct error error;
    if ((publication.path || publication.debug_path) && !batch_publish(batch, &publication, &error))
      item_settle(batch, item, STATUS_FAILED, error.text);
    item_unstage(item);
    arena_release(&arena);
  }
  announce_item(batch, item);
}

struct pass_run {
  struct batch *batch;
  const struct pass *pass;
  bool unstaged_only;
};

static uint64_t item_memory(void *context, size_t task) {
  const struct pass_run *run = context;
  return MEMORY_PER_IMAGE + mode_infos[run->pass->mode].memory_per_byte *
                                (uint64_t)run->batch->images.items[task].input.status.st_size;
}

static const char *item_name(void *context, size_t task) {
  const struct pass_run *run = context;
  return run->batch->images.items[task].outcome.path;
}

static void run_item(void *context, size_t task) {
  const struct pass_run *run = context;
  struct item *item = &run->batch->images.items[task];
  if (!run->unstaged_only || (item->outcome.status == STATUS_REWRITTEN && !item->staged))
    process_item(run->batch, item, run->pass);
}

static void run_pass(struct batch *batch, const struct pass *pass, bool unstaged_only) {
  struct pass_run run = {batch, pass, unstaged_only};
  schedule_run(batch, &(struct schedule){mode_infos[pass->mode].activity, batch->images.count, &run,
                                         item_memory, item_name, run_item});
}

void process_all(struct batch *batch, const struct pass *pass) {
  run_pass(batch, pass, false);
}

void process_unstaged(struct batch *batch, const struct pass *pass) {
  run_pass(batch, pass, true);
}
