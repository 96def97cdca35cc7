// Lets commands see the files of packages that are not installed.
#pragma once

#include "coordinator/trial/lineup.h"

// Gives the lineup's setting its layer. Where two trees have the same file, the first wins.
bool lay_trees(struct lineup *lineup, const text_vector *trees, struct error *error);
