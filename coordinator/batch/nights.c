#include "coordinator/batch/nights.h"

#include <inttypes.h>
#include <stdlib.h>

#include "coordinator/batch/kept_counts.h"
#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"

bool read_nights(struct batch *batch) {
  const struct manifest *manifest = batch->manifest;
  batch->repository = (struct repository){manifest, &batch->messenger, .arena = &batch->arena};
  if (!repository_read(&batch->repository, &batch->error))
    return false;
  if (manifest->repository || !batch->repository.nights.count)
    return true;
  error_set(&batch->error,
            "\"output\": %s is a repository, whose versions must not be used again; add "
            "\"repository\": true, or name another folder",
            manifest->output);
  return batch_reject(batch);
}

const char *settings_digest(struct batch *batch, const struct package *package) {
  struct arena scratch = {0};
  struct buffer key = {.arena = &scratch};
  buffer_text(&key, mode_infos[batch->manifest->mode].name);
  buffer_text(&key, batch->manifest->version_suffix);
  buffer_uleb(&key, batch->manifest->seed);
  buffer_uleb(&key, package->is_excluded);
  vector_each (member, &package->members) {
    const struct original *original = &(*member)->candidate->original;
    // By name, and only where they are not the default, so that a new switch changes nothing.
    for (enum option_switch which = 0; which < SWITCH_COUNT; which++)
      if (has_switch(original->switches ^ default_switches(), which))
        buffer_text(&key, switch_infos[which].key);
    vector_each (function, &original->skip_functions)
      buffer_text(&key, *function);
    buffer_uleb(&key, (*member)->is_excluded);
  }
  const char *digest = digest_name(&batch->arena, digest_of(buffer_bytes(&key)));
  arena_release(&scratch);
  return digest;
}

static bool is_pinned(struct batch *batch, const struct package *package) {
  const struct release *last = release_of_same_input(package);
  return last && last->pinned && !strcmp(last->pinned, settings_digest(batch, package));
}

// Twins and debug packages are pinned too, but follow once the settings of the others change.
static const struct release *find_pin(struct batch *batch, const struct package *package) {
  const struct release *pin = NULL;
  vector_each (twin, &package->twins) {
    if (!(*twin)->shelved.tree || !(*twin)->last || !(*twin)->last->pinned)
      continue;
    if (!is_pinned(batch, *twin))
      return NULL;
    pin = (*twin)->last;
  }
  return package->served.count ? NULL : pin;
}

void hold_pinned_packages(struct batch *batch) {
  vector_each (package, &batch->packages) {
    const struct release *pin = find_pin(batch, *package);
    (*package)->stays = pin;
    if (pin)
      rule_out_members(
          batch, *package, REASON_ROLLED_BACK,
          arena_format(&batch->arena,
                       "it stays at %s since a rollback; `bfarm rollback --resume` ends that",
                       pin->version));
  }
}

// A release is no worse for a bad download of its original, and its twins need it.
static void add_releases_of_bad_inputs(struct batch *batch, release_vector *releases) {
  const struct night *latest = repository_latest(&batch->repository);
  text_vector bad = {0};
  if (!latest)
    return;
  vector_each (item, &batch->items)
    if (!(*item)->outcome.package &&
        ((*item)->outcome.status == STATUS_FAILED || (*item)->outcome.status == STATUS_REFUSED))
      vector_push(&batch->arena, &bad, (*item)->input->path);
  texts_sort(&bad);
  vector_each (release, &latest->releases)
    if (release->is_listed && texts_contain(&bad, release->input))
      vector_push(&batch->arena, releases, *release);
}

release_vector releases_of(struct batch *batch) {
  release_vector releases = {0};
  vector_each (each, &batch->packages) {
    const struct package *package = *each;
    const struct release *last = release_of_same_input(package);
    if (package->release.identity) {
      vector_push(&batch->arena, &releases, package->release);
    } else if (package->stays && !package->is_barred && last && (last->is_listed || last->pinned)) {
      vector_push(&batch->arena, &releases, *last);
      vector_last(&releases)->is_listed = true;
    }
  }
  add_releases_of_bad_inputs(batch, &releases);
  return releases;
}

static bool is_spared(const struct batch *batch, const struct release *release) {
  claim_vector claims = ledger_claims_on(&batch->site.ledger, false, release->output);
  vector_each (claim, &claims)
    if (batch->sweep.spare_all || texts_contain(&batch->sweep.spared, claim->receipt->name))
      return true;
  return false;
}

static void add_earlier_releases(struct batch *batch, const struct night *latest,
                                 struct night *night) {
  struct arena *arena = &batch->arena;
  texts_sort(&batch->sweep.spared);
  vector_each (release, &latest->releases) {
    vector_push(arena, &night->releases, *release);
    vector_last(&night->releases)->is_listed = release->is_listed && is_spared(batch, release);
    vector_last(&night->releases)->is_earlier = true;
  }
  vector_append(arena, &night->managers, latest->managers.items, latest->managers.count);
}

static int compare_releases(const void *left, const void *right) {
  const struct release *a = left;
  const struct release *b = right;
  int order = strcmp(a->identity, b->identity);
  order = order ? order : (a->number < b->number) - (a->number > b->number);
  return order ? order : a->is_earlier - b->is_earlier;
}

// So no number ever goes down.
static void keep_last_of_each(release_vector *releases) {
  size_t kept = 0;
  if (releases->count)
    qsort(releases->items, releases->count, sizeof *releases->items, compare_releases);
  vector_each (release, releases)
    if (!kept || strcmp(releases->items[kept - 1].identity, release->identity) != 0)
      releases->items[kept++] = *release;
  releases->count = kept;
}

// The index would vouch for whatever is there, under a version that has had other bytes.
static bool check_output(struct batch *batch, struct release *release) {
  struct arena scratch = {0};
  struct digest digest;
  bool is_read = file_digest_at(path_join(&scratch, batch->manifest->output, release->output),
                                &digest, &batch->error);
  release->is_listed = is_read && !strcmp(digest_name(&scratch, digest), release->output_digest);
  bool is_known = is_read || !is_mishap(batch->error.cause);
  if (!release->is_listed && is_known)
    batch_warn(batch, arena_format(&scratch,
                                   "%s is gone or has changed, so the repository does not list it",
                                   release->output));
  arena_release(&scratch);
  return is_known || fail_within(&batch->error, "%s", release->output);
}

static bool complete_night(struct batch *batch, struct night *night,
                           const input_file_vector *inputs) {
  const struct manifest *manifest = batch->manifest;
  const struct night *latest = repository_latest(&batch->repository);
  struct arena *arena = &batch->arena;
  if (latest)
    add_earlier_releases(batch, latest, night);
  keep_last_of_each(&night->releases);
  vector_each (release, &night->releases)
    if (release->is_listed && !check_output(batch, release))
      return false;
  vector_each (input, inputs)
    if (input->format && input->format->manager)
      vector_push(arena, &night->managers, input->format->manager->name);
  texts_sort(&night->managers);
  night->signer = manifest->sign ? digest_name(arena, digest_of(text_bytes(manifest->sign))) : NULL;
  return true;
}

static void announce(struct batch *batch, const struct night *before) {
  const struct night *night = repository_latest(&batch->repository);
  size_t listed = 0;
  size_t fresh = 0;
  vector_each (release, &night->releases) {
    const struct release *earlier = night_release(before, release->identity);
    listed += release->is_listed;
    fresh += release->is_listed &&
             !(earlier && earlier->is_listed && earlier->number == release->number);
  }
  say(&batch->messenger, SEVERITY_SUMMARY,
      "the repository %s at night %" PRIu64 ": %zu package%s, %zu of them new",
      before->number == night->number ? "stays" : "is", night->number, listed,
      listed == 1 ? "" : "s", fresh);
}

bool switch_nights(struct batch *batch, struct night night, const input_file_vector *inputs) {
  const struct night *latest = repository_latest(&batch->repository);
  const struct night before = latest ? *latest : (struct night){0};
  if (!complete_night(batch, &night, inputs))
    return fail_within(&batch->error, "the repository stays as it was");
  if (!night.managers.count) {
    batch_warn(batch, "\"repository\" has no effect, as no package is among the images");
    return true;
  }
  if (!repository_switch(&batch->repository, night, &batch->error))
    return fail_within(&batch->error, "the repository stays as it was");
  tidy_counts(batch, &night);
  announce(batch, &before);
  return true;
}

void keep_listed_outputs(struct batch *batch) {
  vector_each (night, &batch->repository.nights)
    vector_each (release, &night->releases)
      if (release->is_listed)
        vector_push(&batch->arena, &batch->sweep.listed, release->output);
}
