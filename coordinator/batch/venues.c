#include "coordinator/batch/venues.h"

#include <ctype.h>
#include <inttypes.h>

#include "coordinator/batch/package.h"
#include "coordinator/files/path.h"
#include "coordinator/trial/check.h"
#include "coordinator/trial/guest.h"
#include "coordinator/trial/train.h"

#define FOREIGN_REASON "training cannot run it, since its image is for another processor"

enum {
  LONGEST_LABEL = 100,
};

struct venue {
  struct item *package; // NULL for the root.
  struct guest guest;
  struct lineup lineup;
};

static bool can_run(const struct venue *venue) {
  return !venue->package ||
         (venue->guest.system->runs_here && venue->package->outcome.status != STATUS_FAILED);
}

// What is trained for a file of the same name in another system would only be taken for stale.
static void leave_untrained(const struct manifest *manifest, struct candidate *candidate) {
  if (!manifest->train.count)
    return;
  candidate->untrained = (struct ruling){STATUS_UNCHANGED, REASON_CANNOT_TRAIN, FOREIGN_REASON};
  if (!manifest->profiles.count && !candidate->ruled_out.reason)
    candidate->ruled_out = candidate->untrained;
}

static void add_candidate(struct batch *batch, struct venue *venue, struct candidate *candidate,
                          const struct packed_image *image) {
  struct arena *arena = &batch->arena;
  vector_push(arena, &venue->lineup.candidates, candidate);
  if (!venue->guest.system->runs_here) {
    leave_untrained(batch->manifest, candidate);
    return;
  }
  for (size_t i = 0; i <= image->hard_links.count; i++) {
    const char *name = i ? image->hard_links.items[i - 1] : image->path;
    vector_push(arena, &candidate->installed,
                path_join(arena, "/", path_inside(name, venue->guest.system->folder)));
  }
}

static const char *joined(struct arena *arena, const char *path, const char *folder) {
  return *folder ? path_join(arena, path, folder) : path;
}

static void add_systems(struct batch *batch, struct package *package) {
  struct arena *arena = &batch->arena;
  const struct package_contents *contents = &package->shelved.contents;
  vector_each (system, &contents->systems) {
    struct venue *venue = arena_new(arena, struct venue);
    venue->package = &package->item;
    venue->guest = (struct guest){system, joined(arena, package->shelved.tree, system->folder),
                                  joined(arena, package->item.input->path, system->folder)};
    for (size_t i = 0; i < package->members.count; i++)
      if (path_inside(contents->images.items[i].path, system->folder))
        add_candidate(batch, venue, package->members.items[i]->candidate,
                      &contents->images.items[i]);
    if (venue->lineup.candidates.count)
      vector_push(arena, &batch->venues, venue);
  }
}

// A name that does not suit a file is cut and cleaned, and gets a hash to stay its own.
static const char *label_for(const char *name, struct arena *arena) {
  size_t length = strlen(name);
  char *label = arena_text(arena, name + length - min_u64(length, LONGEST_LABEL));
  for (char *next = label; *next; next++)
    if (!isalnum((unsigned char)*next) && !strchr("._-", *next))
      *next = '_';
  return strcmp(label, name)
             ? arena_format(arena, "-%s-%08" PRIx32, label, (uint32_t)hash_of(name, length, 0))
             : arena_format(arena, "-%s", name);
}

static bool holds_systems(const struct item *item) {
  return item->input->format && item->input->format->holds_systems;
}

static void add_root(struct batch *batch) {
  struct venue *root = arena_new(&batch->arena, struct venue);
  vector_each (image, &batch->images)
    if (!holds_systems(*image) && !(*image)->candidate->ruled_out.reason)
      vector_push(&batch->arena, &root->lineup.candidates, (*image)->candidate);
  if (root->lineup.candidates.count)
    vector_push(&batch->arena, &batch->venues, root);
}

static size_t count_runnable(const struct batch *batch) {
  size_t count = 0;
  vector_each (venue, &batch->venues)
    count += can_run(*venue);
  return count;
}

static void make_lineups(struct batch *batch) {
  vector_each (package, &batch->packages)
    add_systems(batch, *package);
  add_root(batch);
  size_t count = count_runnable(batch);
  if (!count && batch->venues.count)
    batch_warn(batch,
               "no command is run, since this machine's processor can run none of the images");
  vector_each (item, &batch->venues) {
    struct venue *venue = *item;
    candidate_list candidates = venue->lineup.candidates;
    venue->lineup = batch->lineup;
    venue->lineup.candidates = candidates;
    if (venue->package)
      venue->lineup.setting = (struct setting){venue->guest.tree, .guest = &venue->guest};
    if (count > 1)
      venue->lineup.label = venue->package ? label_for(venue->guest.name, &batch->arena) : "";
  }
}

static void fail_package(struct batch *batch, struct venue *failed) {
  item_fail(batch, failed->package, REASON_COMMAND_FAILED, batch->error.text);
  vector_each (image, &batch->images) {
    if ((*image)->input != failed->package->input)
      continue;
    (*image)->candidate->ruled_out = (struct ruling){STATUS_UNCHANGED, REASON_PACKAGE_WITHHELD,
                                                     "the commands did not pass in its image"};
    variant_remove_files((*image)->candidate->variant);
  }
}

static bool run_at(struct batch *batch, struct venue *venue, enum moment moment) {
  if (venue->lineup.label)
    say(&batch->messenger, SEVERITY_DETAIL,
        "%s:", venue->package ? venue->guest.name : "outside the images");
  venue->lineup.request = batch->lineup.request;
  if (run_trials(&venue->lineup, moment, &batch->error))
    return true;
  if (!venue->package)
    return false;
  if (*venue->guest.system->folder)
    error_prefix(&batch->error, "%s", venue->guest.system->folder);
  bool is_last = true;
  vector_each (other, &batch->venues)
    is_last &= (*other)->package == venue->package || !can_run(*other);
  if (is_last || is_cancelled(&batch->messenger))
    return fail_within(&batch->error, "%s", venue->package->input->path);
  fail_package(batch, venue);
  return true;
}

static bool gather_training(struct batch *batch) {
  vector_each (venue, &batch->venues) {
    const struct lineup *lineup = &(*venue)->lineup;
    batch->lineup.any_instrumented |= can_run(*venue) && lineup->any_instrumented;
    if (can_run(*venue) && lineup->profile)
      vector_push(&batch->arena, &batch->trained, lineup->profile);
  }
  return batch->trained.count || batch->part.count > 1 || !batch->lineup.any_instrumented ||
         fail(&batch->error, IDLE_TRAINING_REASON);
}

// A command may well have nothing to do in some of the venues.
static void gather_measurements(struct batch *batch, size_t command) {
  measurement_vector *all = &batch->lineup.measurements;
  size_t before = all->count;
  vector_each (venue, &batch->venues) {
    const measurement_vector *own = &(*venue)->lineup.measurements;
    if (can_run(*venue) && own->items[command].outputs) {
      vector_push(&batch->arena, all, own->items[command]);
      vector_last(all)->container = (*venue)->guest.name;
    }
  }
  if (all->count == before)
    vector_push(
        &batch->arena, all,
        {batch->manifest->measure.items[command], .result = {.ratio = 1, .low = 1, .high = 1}});
}

static void gather_verdicts(struct batch *batch) {
  batch->lineup.measurements.count = 0;
  batch->lineup.measuring_seconds = 0;
  for (size_t i = 0; i < batch->manifest->measure.count; i++)
    gather_measurements(batch, i);
  vector_each (venue, &batch->venues) {
    batch->lineup.measuring_seconds += (*venue)->lineup.measuring_seconds;
    if (!can_run(*venue) && batch->manifest->check.count)
      leave_unchecked(&(*venue)->lineup);
  }
}

// Commands that are meant for a system must not run on this machine's own files, only because the
// system is another part's, or is damaged, or is not where the manifest says.
static bool may_mean_systems(const struct batch *batch) {
  vector_each (package, &batch->pool)
    if (holds_systems(&(*package)->item))
      return true;
  vector_each (item, &batch->items)
    if ((*item)->input->kind != INPUT_BAD && (*item)->input->kind != INPUT_DECLINED)
      return false;
  return !batch->pool.count;
}

bool run_trials_everywhere(struct batch *batch, enum moment moment) {
  if (!may_mean_systems(batch)) {
    bool passed = run_trials(&batch->lineup, moment, &batch->error);
    if (moment == BEFORE_REWRITING && batch->lineup.profile)
      vector_push(&batch->arena, &batch->trained, batch->lineup.profile);
    return passed;
  }
  if (!batch->venues.count)
    make_lineups(batch);
  vector_each (venue, &batch->venues)
    if (can_run(*venue) && !run_at(batch, *venue, moment))
      return false;
  if (moment == BEFORE_REWRITING)
    return gather_training(batch);
  gather_verdicts(batch);
  return true;
}
