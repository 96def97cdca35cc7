// The profiles that a word of a command line names: a file, a folder or a glob.
#pragma once

#include "coordinator/profile/load.h"

// Appends them, by their absolute paths. Fails if there is none.
bool find_profile_files(const char *pattern, uint64_t weight, struct arena *arena,
                        profile_file_vector *files, struct error *error);
