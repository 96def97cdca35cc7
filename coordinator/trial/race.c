#include "coordinator/trial/race.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/store/attributes.h"
#include "coordinator/store/ownership/deed.h"

enum {
  UNCOLLECTED_SHARE = 20, // Less than one part in so many may be the counter's noise.
};

struct race {
  struct track *track;
  struct stretch added;
  const char *log;
  uint64_t started_at;
  unsigned laps;
  bool needs_counter;
};

struct track track_open(struct trial *trial, const candidate_list *candidates,
                        struct error *error) {
  struct track track = {trial, .error = error};
  vector_each (candidate, candidates)
    vector_push(&trial->arena, &track.entrants, (struct entrant){.candidate = *candidate});
  return track;
}

void track_close(struct track *track) {
  vector_each (entrant, &track->entrants)
    for (enum side side = 0; side < SIDE_COUNT; side++)
      if (entrant->copies[side])
        unlink(entrant->copies[side]);
}

// Only pages that are on the disk can be dropped.
static bool make_copy(struct track *track, struct entrant *entrant, enum side side) {
  struct arena *arena = &track->trial->arena;
  struct error *error = track->error;
  const struct original *original = &entrant->candidate->original;
  const char *output = entrant->candidate->variant->file;
  const char *path = side == SIDE_AFTER ? output : path_join(arena, original->tree, original->path);
  int source = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (source < 0)
    return fail_errno(error, "cannot open %s", path);
  int copy = workspace_create(&track->trial->lineup->workshop->workspace, arena,
                              &entrant->copies[side], error);
  text_vector dropped = {0};
  bool made = copy >= 0 && file_copy(source, copy, error) &&
              copy_attributes(output, copy, arena, &dropped, error) && file_sync(copy, error);
  if (copy >= 0) {
    posix_fadvise(copy, 0, 0, POSIX_FADV_DONTNEED);
    close(copy);
  }
  close(source);
  return made || fail_within(error, "cannot copy %s for a race", entrant->candidate->name);
}

static bool read_in(struct track *track, struct entrant *entrant, enum side side) {
  struct digest unused;
  return (entrant->copies[side] || make_copy(track, entrant, side)) &&
         (file_digest_at(entrant->copies[side], &unused, track->error) ||
          fail_within(track->error, "%s", entrant->copies[side]));
}

// A file that lives in memory gets other pages only by being made anew.
static void drop_pages(const char **copy) {
  int descriptor = open(*copy, O_RDONLY | O_CLOEXEC);
  struct statfs system;
  if (descriptor < 0 || fstatfs(descriptor, &system) || system.f_type == TMPFS_MAGIC ||
      system.f_type == RAMFS_MAGIC || posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED)) {
    unlink(*copy);
    *copy = NULL;
  }
  if (descriptor >= 0)
    close(descriptor);
}

static bool on_poll(void *context, size_t index) {
  (void)index;
  const struct race *race = context;
  const struct trial *trial = race->track->trial;
  struct messenger *messenger = trial->lineup->workshop->messenger;
  uint64_t budget = trial->lineup->manifest->measure_seconds;
  uint64_t spent = min_u64((uint64_t)seconds_since(race->started_at), budget);
  say_progress(messenger, &(struct progress){"racing", spent, budget, trial->commands.items[0]});
  return !is_cancelled(messenger);
}

static enum side copy_shown(const struct race *race, enum side side, size_t entrant) {
  size_t outputs = side == SIDE_AFTER ? race->added.end : race->added.start;
  return entrant < outputs ? SIDE_AFTER : SIDE_BEFORE;
}

static bool run_command(struct race *race, enum side side, struct sandbox_result *result) {
  struct track *track = race->track;
  struct trial *trial = track->trial;
  if (!view_renew(&trial->view, track->error))
    return false;
  struct arena arena = {0};
  stand_in_vector stand_ins = {0};
  for (size_t i = 0; i < track->entrants.count; i++) {
    const struct entrant *entrant = &track->entrants.items[i];
    vector_push(&arena, &stand_ins,
                {entrant->candidate, entrant->copies[copy_shown(race, side, i)]});
  }
  struct sandbox sandbox = view_sandbox(&trial->view, &stand_ins, &arena);
  vector_push(&arena, &sandbox.logs, path_join(&arena, trial->logs.state, race->log));
  sandbox.commands = trial->commands;
  sandbox.is_timed = true;
  sandbox.poll = on_poll;
  sandbox.context = race;
  bool ran = sandbox_run(&sandbox, result, track->error);
  arena_release(&arena);
  return ran;
}

// The warm-up shows which clock it takes, and then all rounds go by the same.
static double cpu_seconds(struct race *race, struct cpu_time time) {
  if (race->laps++ < SIDE_COUNT)
    race->needs_counter |= time.counted > time.collected + time.collected / UNCOLLECTED_SHARE;
  return (double)max_u64(time.collected, race->needs_counter ? time.counted : 0) / NANOSECONDS;
}

static bool run_lap(void *context, enum side side, struct lap *lap) {
  struct race *race = context;
  struct track *track = race->track;
  uint64_t start = clock_now();
  struct sandbox_result result;
  for (size_t i = 0; i < track->entrants.count; i++)
    if (!read_in(track, &track->entrants.items[i], copy_shown(race, side, i)))
      return false;
  if (!run_command(race, side, &result))
    return false;
  for (size_t i = 0; i < track->entrants.count; i++)
    drop_pages(&track->entrants.items[i].copies[copy_shown(race, side, i)]);
  *lap = (struct lap){cpu_seconds(race, result.cpu_time), seconds_since(start)};
  return result.passed ||
         fail(track->error,
              "%s on %s during a race, though it had passed before, and it must pass every time; "
              "see %s in the state folder",
              trial_describe_failure(track->trial, &result),
              copy_shown(race, side, 0) == SIDE_AFTER ? "outputs" : "the originals", race->log);
}

bool track_race(void *context, struct stretch added, double suspected, struct race_result *result) {
  struct track *track = context;
  struct trial *trial = track->trial;
  struct race race = {track, added, log_name(&trial->logs, 0, ".race", &trial->arena),
                      .started_at = clock_now()};
  const struct contest contest = {run_lap, &race, (double)trial->lineup->manifest->measure_seconds,
                                  .seed = race.started_at, suspected};
  if (!deed_begin(trial->logs.state, race.log, track->error))
    return false;
  bool decided = contest_decide(&contest, result);
  deed_end(trial->logs.state, race.log);
  return decided;
}
