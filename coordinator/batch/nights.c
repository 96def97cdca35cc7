#include "coordinator/batch/nights.h"

#include <inttypes.h>
#include <unistd.h>

#include "coordinator/batch/kept_counts.h"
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
  const struct release *standing = standing_release(package);
  return standing && standing->pinned && !strcmp(standing->pinned, settings_digest(batch, package));
}

// Twins and debug packages are pinned too, but follow once the settings of the others change.
void hold_pinned_packages(struct batch *batch) {
  vector_each (package, &batch->packages) {
    bool stays = !(*package)->served.count;
    vector_each (twin, &(*package)->twins)
      stays = stays && is_pinned(batch, *twin);
    (*package)->stays = stays;
    if (stays)
      rule_out_members(
          batch, *package,
          arena_format(&batch->arena,
                       "it stays at %s since a rollback; `bfarm rollback --resume` ends that",
                       (*package)->last->version));
  }
}

release_vector releases_of(struct batch *batch) {
  release_vector releases = {0};
  vector_each (package, &batch->packages) {
    const struct release *standing = (*package)->stays ? standing_release(*package) : NULL;
    if ((*package)->release.identity || standing)
      vector_push(&batch->arena, &releases, standing ? *standing : (*package)->release);
  }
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
  release_vector earlier = {0};
  texts_sort(&batch->sweep.spared);
  vector_sort_by_text(&night->releases);
  vector_each (release, &latest->releases) {
    if (night_release(night, release->identity))
      continue;
    vector_push(arena, &earlier, *release);
    vector_last(&earlier)->is_listed = release->is_listed && is_spared(batch, release);
  }
  vector_append(arena, &night->releases, earlier.items, earlier.count);
  vector_append(arena, &night->managers, latest->managers.items, latest->managers.count);
}

static void complete_night(struct batch *batch, struct night *night,
                           const input_file_vector *inputs) {
  const struct manifest *manifest = batch->manifest;
  const struct night *latest = repository_latest(&batch->repository);
  struct arena *arena = &batch->arena;
  if (latest)
    add_earlier_releases(batch, latest, night);
  vector_sort_by_text(&night->releases);
  vector_each (release, &night->releases)
    release->is_listed =
        release->is_listed && !access(path_join(arena, manifest->output, release->output), F_OK);
  vector_each (input, inputs)
    if (input->format && input->format->manager)
      vector_push(arena, &night->managers, input->format->manager->name);
  texts_sort(&night->managers);
  night->signer = manifest->sign ? digest_name(arena, digest_of(text_bytes(manifest->sign))) : NULL;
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
  complete_night(batch, &night, inputs);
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
