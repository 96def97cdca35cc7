// What a package names after build-ids. rpmbuild gives each image a link
// /usr/lib/.build-id/ab/cdef, and its debug file /usr/lib/debug/.build-id/ab/cdef.debug. Beside the
// latter is a link to the image, or to the image's link. Further files with the same build-id get
// "cdef.1" and "cdef.1.debug".
#pragma once

#include "coordinator/source/package/package.h"
#include "coordinator/source/rpm/files.h"

// Renames such files after the replacements, with their folders. `files` is and stays sorted by
// path.
void build_ids_move_files(rpm_file_vector *files, const struct package_contents *contents,
                          struct arena *arena);

// The same for what the header provides, and for its descriptions of files.
void build_ids_update_header(Header header, const struct package_contents *contents,
                             struct arena *arena);
