// Lets commands see the files of packages that are not installed.
#pragma once

#include "coordinator/trial/lineup.h"

// Gives the lineup's setting its layer. Where two trees have the same file, the first wins. The
// layer is kept in the folder `home`, and serves later runs for as long as it would be made the
// same.
bool lay_trees(struct lineup *lineup, const text_vector *trees, const char *home,
               struct error *error);
