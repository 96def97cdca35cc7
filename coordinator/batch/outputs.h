// A batch's dealings with its output folder: what it publishes, and what it leaves standing.
#pragma once

#include "coordinator/batch/state.h"

// Opens the site, waits for other runs that write there, and reads the receipts.
bool take_turn(struct batch *batch);

// Any thread may call.
bool publish_item(struct batch *batch, struct item *item, const struct publication *publication,
                  struct error *error);

// Marks the earlier outputs of whatever failed tonight to be spared.
void spare_failures(struct batch *batch);

// Carries out batch->sweep, and tells of it.
bool withdraw_outputs(struct batch *batch);
// After a step has failed: tells why, and removes only the outputs whose inputs have changed.
enum batch_status batch_stop(struct batch *batch);
