// How much one profile of an image shows that another does not.
#pragma once

#include "common/model/counts.h"

// The share of `counts` that lies in code which was cold by `earlier`, from 0 to 1. Two recordings
// of the same work give little, even if they are thin.
double novel_share(const struct counts *counts, const struct counts *earlier);
