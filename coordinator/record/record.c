#include "coordinator/record/record.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "coordinator/files/guard.h"
#include "coordinator/profile/recording/outlines.h"
#include "coordinator/record/keeper.h"
#include "coordinator/record/sampler.h"

// The best first. Only perf and the kernel know which will work, and they refuse one at once.
static const struct way {
  const char *event;
  bool wants_branches;
  bool is_prompt;
} ways[] = {
    {"cycles:u", true, true},   {"cycles:u", true, false},    {"cycles:u", false, true},
    {"cycles:u", false, false}, {"cpu-clock:u", false, true}, {"cpu-clock:u", false, false},
};

static bool is_forbidden(const char *complaint) {
  return strstr(complaint, "perf_event_paranoid") || strstr(complaint, "ermission") ||
         strstr(complaint, "not permitted");
}

// A perf that goes on to sample may warn of permissions too, as for the kernel's symbols.
static bool blame_perf(const struct sampler *sampler, bool is_refused, struct error *error) {
  if (WIFSIGNALED(sampler->status))
    return fail(error, "perf was ended by signal %d (%s)", WTERMSIG(sampler->status),
                strsignal(WTERMSIG(sampler->status)));
  if (is_refused && is_forbidden(sampler->complaint))
    return fail(error, "perf is not permitted to sample the whole machine; run this as root, and "
                       "on the host rather than in a container");
  return fail(error, "perf exited with %d: %s", WEXITSTATUS(sampler->status),
              *sampler->complaint ? sampler->complaint : "it gave no reason");
}

// Sets `*is_refused` if another way may work.
static bool sample(const struct sampling *sampling, struct keeper *keeper, struct profile *profile,
                   bool *is_refused, struct error *error) {
  struct sampler sampler;
  *is_refused = false;
  if (!sampler_start(&sampler, sampling, error))
    return false;
  struct mapping_watcher watcher = keeper_watcher(keeper);
  bool is_read = perf_data_follow(sampler_source(&sampler), &watcher, profile, error);
  sampler_stop(&sampler);
  if (!sampler.has_ended || !sampler.status)
    return is_read || fail_within(error, "cannot use perf's output");
  *is_refused = WIFEXITED(sampler.status) && !profile->samples;
  return blame_perf(&sampler, *is_refused, error);
}

static bool sample_in_best_way(const struct record_request *request, struct keeper *keeper,
                               struct profile *profile, struct error *error) {
  bool is_refused = true;
  for (const struct way *way = ways; is_refused && way < ways + COUNT_OF(ways); way++) {
    const struct sampling sampling = {
        request->seconds, request->frequency, way->event, way->wants_branches,
        way->is_prompt,   keeper_tick,        keeper};
    profile_free(profile);
    if (sample(&sampling, keeper, profile, &is_refused, error))
      return true;
  }
  return false;
}

// With only a path, samples could be taken for those of another build, or of an output's original.
static void drop_unidentified(struct profile *profile) {
  recording_vector recordings = profile_take(profile);
  vector_each (recording, &recordings) {
    if ((*recording)->build_id.size || recording_has_digest(*recording))
      profile_add(profile, *recording);
    else
      recording_free(*recording);
  }
}

// One odd program on the machine must not cost the others their profile.
static bool take_fingerprints(struct profile *profile, struct error *error) {
  struct pool_client *workers = pool_start_alone(&(struct pool_settings){.workers = 1}, error);
  if (!workers)
    return false;
  vector_each (each, &profile->recordings) {
    struct recording *recording = *each;
    outlined_function_vector functions;
    struct error trouble;
    if (outline_recording(recording, workers, &recording->arena, &functions, &trouble))
      recording->functions = functions;
    else
      profile_warn(profile, "%s has no fingerprints: %s",
                   recording_name(recording, &profile->arena), trouble.text);
    recording_settle(recording);
  }
  pool_stop_alone(workers);
  return true;
}

static void warn_of_missed_files(struct profile *profile, const struct keeper *keeper) {
  size_t missed = 0;
  const struct recording *heaviest = NULL;
  vector_each (each, &profile->recordings) {
    if ((*each)->space != SPACE_FILE_OFFSETS || keeper_saw_foreign(keeper, *each))
      continue;
    missed++;
    if (!heaviest || (*each)->samples > heaviest->samples)
      heaviest = *each;
  }
  if (heaviest)
    profile_warn(profile,
                 "%zu of the files that ran could not be read, such as %s; their samples are kept "
                 "by build-id, for a batch that has those builds",
                 missed, recording_name(heaviest, &profile->arena));
}

bool record_machine(const struct record_request *request, struct profile *profile,
                    struct error *error) {
  struct stat status;
  if (request->root && (stat(request->root, &status) || !S_ISDIR(status.st_mode)))
    return fail(error, "--root: %s is not a folder", request->root);
  struct keeper keeper;
  keeper_open(&keeper, request->root);
  mapping_guard_begin();
  bool done = sample_in_best_way(request, &keeper, profile, error);
  if (done) {
    profile->time = (uint64_t)time(NULL);
    drop_unidentified(profile);
    resolve_builds(profile, &(struct build_search){.finder = keeper_finder(&keeper)}, false);
    done = take_fingerprints(profile, error);
    warn_of_missed_files(profile, &keeper);
  }
  mapping_guard_end();
  keeper_close(&keeper);
  return done;
}
