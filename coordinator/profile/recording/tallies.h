// Among exact edges are the tallies of indirect calls: from a call to its usual target, counted by
// the lead in a majority vote. They are no edges of any graph, and only outlines tell them apart.
#pragma once

#include "coordinator/profile/recording/recording.h"

// The edges of a function's graph that could be taken for tallies: those to the outside or its
// start.
count_vector edges_leaving(const struct outline *outline, struct arena *arena);
// `edge` comes from the function, and `leaving` from edges_leaving().
bool is_tally(const struct outline *outline, const count_vector *leaving, const struct count *edge);

// Returns the recording's exact edges between blocks. Unless it is NULL, `calls` gets an estimate
// for each tallied call of how often it went to its usual target.
count_vector separate_tallies(const struct recording *recording, struct arena *arena,
                              count_vector *calls);
