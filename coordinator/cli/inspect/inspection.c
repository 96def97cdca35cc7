#include "coordinator/cli/inspect/inspection.h"

#include <unistd.h>

bool inspection_open(struct inspection *inspection, const struct location *location) {
  struct subject *file = arena_new(&inspection->arena, struct subject);
  if (!subject_open(location, file, &inspection->error))
    return false;
  inspection->file = file;
  *(file->is_output ? &inspection->output : &inspection->original) = file;
  return true;
}

void inspection_close(struct inspection *inspection) {
  if (inspection->original)
    subject_close(inspection->original);
  if (inspection->output)
    subject_close(inspection->output);
  if (inspection->rehearsal_file >= 0)
    close(inspection->rehearsal_file);
  arena_release(&inspection->arena);
}
