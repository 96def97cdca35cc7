#include "coordinator/trial/measure.h"

#include "common/base/clock.h"
#include "common/base/texts.h"
#include "coordinator/files/folder.h"
#include "coordinator/report/summary.h"
#include "coordinator/trial/bisect.h"
#include "coordinator/trial/findings.h"
#include "coordinator/trial/kept.h"
#include "coordinator/trial/kinds.h"
#include "coordinator/trial/race.h"

enum {
  MOST_NAMED_OUTPUTS = 5,
};

static bool can_be_run(const struct candidate *candidate) {
  return candidate_is_rewritten(candidate) && candidate->installed.count;
}

// A new profile or a new bfarm gives a variant another key, but often the same bytes.
static struct digest bytes_of(const struct candidate *candidate) {
  struct digest digest;
  struct error ignored;
  return file_digest_at(candidate->variant->file, &digest, &ignored) ? digest
                                                                     : candidate->variant->content;
}

static void hold_back(struct lineup *lineup, struct candidate *candidate,
                      struct slowdown slowdown) {
  candidate->ruled_out = (struct ruling){STATUS_UNCHANGED, REASON_SLOWER,
                                         describe_slowdown(&slowdown, lineup->workshop->arena)};
  candidate->slowdown = slowdown;
  candidate->failed_trial = true;
  lineup->changes++;
  say(lineup->workshop->messenger, SEVERITY_WARNING, "%s: %s", candidate->name,
      candidate->ruled_out.reason);
}

void recall_slow_outputs(struct lineup *lineup) {
  if (!lineup->manifest->measure.count)
    return;
  struct findings *findings = findings_of(lineup);
  vector_each (slow, &findings->slow_outputs) {
    vector_each (candidate, &lineup->candidates) {
      // A package's file is as slow as it was, even if commands can no longer run it.
      if (candidate_is_rewritten(*candidate) && !strcmp((*candidate)->original.path, slow->path) &&
          digest_equal(bytes_of(*candidate), slow->bytes)) {
        slow->applies = true;
        hold_back(lineup, *candidate, slow->slowdown);
      }
    }
  }
}

static void note_slow_output(struct lineup *lineup, struct candidate *culprit,
                             struct slowdown slowdown) {
  vector_push(lineup->workshop->arena, &lineup->findings->slow_outputs,
              (struct slow_output){culprit->original.path, bytes_of(culprit), slowdown, true});
  hold_back(lineup, culprit, slowdown);
}

// Of the outputs, and of all else that a figure depends on but for the files that are read.
static struct digest make_key(const struct trial *trial, const candidate_list *outputs,
                              bool by_bytes) {
  const struct manifest *manifest = trial->lineup->manifest;
  struct arena arena = {0};
  struct buffer key = {.arena = &arena};
  add_circumstances(&key, trial->lineup, &trial->commands);
  buffer_uleb(&key, manifest->measure_seconds);
  vector_each (output, outputs) {
    struct digest digest = by_bytes ? bytes_of(*output) : (*output)->variant->content;
    buffer_text(&key, (*output)->installed.items[0]);
    buffer_append(&key, &digest, sizeof digest);
  }
  struct digest digest = digest_of(buffer_bytes(&key));
  arena_release(&arena);
  return digest;
}

// What the command writes is another after each run of the race.
static used_path_vector keep_reads(const struct reads *reads, struct arena *arena) {
  used_path_vector kept = {0};
  vector_each (used, &reads->paths)
    if (!(used->uses & USE_WRITE))
      vector_push(arena, &kept,
                  (struct used_path){arena_text(arena, used->root), arena_text(arena, used->path),
                                     used->uses, used->version});
  return kept;
}

static bool is_among(const struct candidate *wanted, const candidate_list *candidates) {
  vector_each (candidate, candidates)
    if (*candidate == wanted)
      return true;
  return false;
}

// A first run may do work that later ones find done, as make's does. A race times the later ones.
static bool run_second_time(struct trial *trial, candidate_list shown, candidate_list *opened,
                            struct error *error) {
  struct round round = {shown, 1, .purpose = ""};
  trial->notes_reads = !trial->reads.doubt;
  if (!trial_run(trial, &round, error))
    return false;
  if (!round.result.passed)
    return fail(
        error, "%s when run a second time, and it must pass every time; see %s in the state folder",
        trial_describe_failure(trial, &round.result),
        log_name(&trial->logs, 0, round.purpose, &trial->arena));
  text_vector missed = {0};
  vector_each (output, opened)
    if (!is_among(*output, &round.opened))
      vector_push(&trial->arena, &missed, (*output)->name);
  if (missed.count)
    say(trial->lineup->workshop->messenger, SEVERITY_WARNING,
        "\"measure\": %.200s does other work after its first run, so it does not race %s%s",
        trial->commands.items[0], texts_join(&trial->arena, &missed, MOST_NAMED_OUTPUTS, ", "),
        missed.count > MOST_NAMED_OUTPUTS ? ", ..." : "");
  *opened = round.opened;
  return true;
}

// Holds back some of the outputs if the command is slower.
static bool race_outputs(struct trial *trial, const candidate_list *outputs,
                         struct race_result *result, struct error *error) {
  struct messenger *messenger = trial->lineup->workshop->messenger;
  struct track track = track_open(trial, outputs, error);
  struct stretch culprits = {0};
  say(messenger, SEVERITY_DETAIL, "racing %zu output%s against the originals in: %s",
      outputs->count, outputs->count == 1 ? "" : "s", trial->commands.items[0]);
  bool raced = track_race(&track, (struct stretch){0, outputs->count}, 0, result);
  if (raced && pace_of(result) == PACE_SLOWER) {
    say(messenger, SEVERITY_DETAIL, "it seems slower; racing again to find what is to blame");
    raced = find_culprits(&(struct search){track_race, &track, outputs->count}, result, &culprits);
  }
  track_close(&track);
  for (size_t i = culprits.start; raced && i < culprits.end; i++)
    note_slow_output(trial->lineup, outputs->items[i],
                     (struct slowdown){trial->commands.items[0], *result});
  return raced;
}

// Fills in `fresh` after the first run, from `earlier` if there is one and it still applies.
static bool take_figure(struct trial *trial, candidate_list shown, candidate_list opened,
                        const struct figure *earlier, struct figure *fresh, struct error *error) {
  struct workshop *workshop = trial->lineup->workshop;
  bool is_known = earlier && digest_equal(earlier->opened_outputs, make_key(trial, &opened, true));
  if (!is_known && opened.count && !run_second_time(trial, shown, &opened, error))
    return false;
  fresh->opened_outputs = make_key(trial, &opened, true);
  fresh->measurement.outputs = opened.count;
  fresh->reads = keep_reads(&trial->reads, workshop->arena);
  fresh->lacks_reads = trial->reads.doubt;
  if (fresh->lacks_reads)
    say(workshop->messenger, SEVERITY_DETAIL, "this figure will not be used again: %s",
        trial->reads.doubt);
  if (is_known)
    fresh->measurement = earlier->measurement;
  return is_known || !opened.count ||
         race_outputs(trial, &opened, &fresh->measurement.result, error);
}

// Brings the figure of the trial's one command up to date, or else leaves an output out.
static bool measure_command(struct trial *trial, struct figure *figure, struct error *error) {
  struct lineup *lineup = trial->lineup;
  unsigned changes = lineup->changes;
  candidate_list shown = {0};
  vector_each (candidate, &lineup->candidates)
    if (can_be_run(*candidate))
      vector_push(&trial->arena, &shown, *candidate);
  struct figure fresh = {{trial->commands.items[0], .result = {.ratio = 1, .low = 1, .high = 1}},
                         .all_outputs = make_key(trial, &shown, false)};
  bool reads_are_same = !figure->measurement.cached || !first_changed(&figure->reads, lineup);
  if (reads_are_same && digest_equal(figure->all_outputs, fresh.all_outputs))
    return true;

  candidate_list opened = {0};
  trial->notes_reads = true;
  reads_begin(&trial->reads);
  if (shown.count && !run_until_passing(trial, &opened, error))
    return false;
  if (lineup->changes != changes)
    return true;
  if (!take_figure(trial, shown, opened, reads_are_same ? figure : NULL, &fresh, error))
    return false;
  *figure = lineup->changes == changes ? fresh : (struct figure){0};
  return findings_save(lineup, false, error);
}

// Leaving an output out for one command may change the figures of the others.
static bool measure_all(struct trial *trial, struct error *error) {
  struct lineup *lineup = trial->lineup;
  const text_vector commands = trial->commands;
  for (size_t index = 0, current = 0; current < commands.count;) {
    unsigned changes = lineup->changes;
    trial->commands = (text_vector){commands.items + index, 1, 0};
    trial->logs.first_command = index;
    if (!measure_command(trial, &lineup->findings->figures.items[index], error))
      return false;
    current = lineup->changes == changes ? current + 1 : 0;
    if (current)
      index = (index + 1) % commands.count;
  }
  return findings_save(lineup, true, error);
}

bool measure_trial(struct lineup *lineup, struct error *error) {
  uint64_t start = clock_now();
  recall_slow_outputs(lineup); // A check may have remade variants since the first time.
  struct trial trial;
  bool measured = trial_open(&trial, lineup, "measure", lineup->manifest->measure, error);
  trial.is_measuring = true;
  measured = measured && measure_all(&trial, error);
  trial_close(&trial);
  lineup->measurements.count = 0;
  vector_each (figure, &lineup->findings->figures)
    vector_push(lineup->workshop->arena, &lineup->measurements, figure->measurement);
  lineup->measuring_seconds += seconds_since(start);
  return measured;
}
