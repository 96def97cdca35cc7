// A running batch, as its steps share it.
#pragma once

#include "coordinator/batch/batch.h"
#include "coordinator/source/find.h"
#include "coordinator/source/package/shelf.h"
#include "coordinator/source/repository/repository.h"
#include "coordinator/store/publisher.h"
#include "coordinator/store/sweep.h"
#include "coordinator/trial/lineup.h"

#define EXCLUDED_REASON "the manifest excludes it"

// A row of the report: an image, a package, or an image in a package. While threads work on items,
// each belongs to one of them.
struct item {
  const struct input_file *input; // The file under the root that it came from.
  struct outcome outcome;
  bool is_excluded;
  struct bytes profile; // For a repository: tonight's, packed, whatever trials make of the image.
  struct candidate *candidate; // NULL for a package.
  // The names that its output gets. An image in a package has no path, for it goes out with that.
  struct publication destination;
  const char *receipt;  // If publishing it came to one,
  bool is_published;    // and to its end.
  const char *deferred; // Its name, if it is left to the merge instead.
};
typedef VECTOR(struct item *) item_list;
typedef VECTOR(struct package *) package_list;

struct batch {
  const struct manifest *manifest;
  struct part part;
  struct messenger messenger;
  pthread_mutex_t arena_lock;
  struct arena arena;
  struct workshop workshop;
  struct site site;
  bool has_turn; // No other run is in the way, and the site's receipts are read.
  bool has_swept;
  bool doubts_profiles; // It is a part, and none of them suits any of its images.

  item_list items;
  item_list images; // Of those, the ones with a candidate, in the order of the lineup.
  struct lineup lineup;
  VECTOR(struct venue *) venues; // If it has systems, the lineups that trials take in its place.
  text_vector trained;           // The profiles that training left.
  struct premises premises;
  package_list pool;     // The packages of all parts,
  package_list packages; // and this one's share.
  struct repository repository;
  struct shelf shelf;

  atomic_size_t image_warnings;
  struct run_record record;
  struct sweep sweep;

  // After a step has failed.
  struct error error;
  bool is_rejected; // The manifest is at fault.
  bool withheld;    // Nothing is published, but there is a report.
};

// The batch must then stay where it is.
void batch_open(struct batch *batch, const struct batch_request *request);
void batch_close(struct batch *batch);

// Once the batch has its turn.
bool open_workshop(struct batch *batch);
bool any_item_failed(const struct batch *batch);

// Blames the manifest for the error. Returns false.
bool batch_reject(struct batch *batch);
// A warning about the whole batch, which goes into the report too.
void batch_warn(struct batch *batch, const char *warning);
void batch_warn_of_each(struct batch *batch, const text_vector *warnings);

// Tells how the run went, what to do and what was measured, ahead of the totals.
void batch_announce_briefing(struct batch *batch, const json_t *head, const struct report *report);

// Any thread may call these two.
void item_fail(struct batch *batch, struct item *item, enum reason_code code, const char *reason);
// Tells the user of its final outcome.
void item_announce(struct batch *batch, const struct item *item);
