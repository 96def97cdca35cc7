// identical MANIFEST RACES: races the manifest's images against themselves, with its first
// "measure" command, as a batch would race their outputs. Fails if a difference is found more often
// than once in twenty.
#include <stdio.h>
#include <stdlib.h>

#include "coordinator/batch/images.h"
#include "coordinator/batch/outputs.h"
#include "coordinator/files/path.h"
#include "coordinator/trial/race.h"

enum {
  RACES_PER_MISTAKE = 20,
};

static void show_line(void *context, enum severity severity, const char *text) {
  (void)context;
  (void)severity;
  puts(text);
}

// Each image stands in for its own output.
static bool line_up(struct batch *batch) {
  const struct manifest *manifest = batch->manifest;
  input_file_vector inputs;
  text_vector warnings = {0};
  if (!find_inputs(manifest, &batch->arena, &inputs, NULL, &warnings, &batch->error) ||
      !take_turn(batch) ||
      !workspace_open(manifest->state, &batch->arena, &batch->workshop.workspace, &batch->error))
    return false;
  vector_each (input, &inputs) {
    struct variant *same = arena_new(&batch->arena, struct variant);
    same->file = path_join(&batch->arena, manifest->root, input->path);
    add_loose_image(batch, input);
    (*vector_last(&batch->lineup.candidates))->variant = same;
  }
  return true;
}

static bool count_mistakes(struct batch *batch, unsigned long races, unsigned long *mistakes) {
  struct trial trial;
  text_vector command = {batch->manifest->measure.items, 1, 0};
  bool raced = trial_open(&trial, &batch->lineup, "measure", command, &batch->error);
  for (unsigned long i = 0; raced && i < races; i++) {
    struct track track = track_open(&trial, &batch->lineup.candidates, &batch->error);
    struct race_result result;
    raced = track_race(&track, (struct stretch){0, track.entrants.count}, 0, &result);
    track_close(&track);
    if (!raced)
      break;
    bool is_mistake = pace_of(&result) != PACE_UNCLEAR;
    *mistakes += is_mistake;
    printf("%.3f (%.3f to %.3f) in %u rounds of %.0f ms%s\n", result.ratio, result.low, result.high,
           (unsigned)result.rounds, result.seconds_before * 1000, is_mistake ? ": a mistake" : "");
    fflush(stdout);
  }
  trial_close(&trial);
  return raced;
}

int main(int argc, char **argv) {
  struct arena arena = {0};
  struct manifest manifest;
  struct error error = {.text = "usage: identical MANIFEST RACES"};
  unsigned long races = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
  if (!races || !manifest_load(argv[1], &arena, &manifest, &error) || !manifest.measure.count) {
    fprintf(stderr, "%s\n", error.text);
    return EXIT_FAILURE;
  }
  struct batch batch;
  unsigned long mistakes = 0;
  batch_open(&batch, &(struct batch_request){&manifest, .observer.line = show_line});
  bool raced = line_up(&batch) && count_mistakes(&batch, races, &mistakes);
  if (raced)
    printf("identical files were called faster or slower in %lu of %lu races\n", mistakes, races);
  else
    fprintf(stderr, "%s\n", batch.error.text);
  batch_close(&batch);
  arena_release(&arena);
  return raced && mistakes * RACES_PER_MISTAKE <= races ? EXIT_SUCCESS : EXIT_FAILURE;
}
