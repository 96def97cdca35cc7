#include <inttypes.h>

#include "common/elf/relocated.h"
#include "common/model/twins.h"
#include "common/unwind/exceptions.h"
#include "coordinator/image/verify/comparison.h"

struct relocation_check {
  const struct comparison *files;
  struct relocated relocated;
};

static bool check_range(struct relocation_check *check, const char *what, uint64_t address,
                        uint64_t size) {
  const struct comparison *files = check->files;
  return !is_relocated(&check->relocated, files->input, address, size, files->arena) ||
         fail(files->error, "a relocation in %s at %#" PRIx64 " would be lost", what, address);
}

// A section that is renamed has a successor.
static bool check_sections(struct relocation_check *check) {
  const struct comparison *files = check->files;
  vector_each (section, &files->input->sections) {
    const Elf64_Shdr *header = &section->header;
    if (!(header->sh_flags & SHF_ALLOC))
      continue;
    const struct section *twin = twin_section(files->input, files->output, section);
    if ((twin->header.sh_addr != header->sh_addr || twin->header.sh_size != header->sh_size ||
         strcmp(twin->name, section->name) != 0) &&
        !check_range(check, section->name, header->sh_addr, section->bytes.size))
      return false;
  }
  return true;
}

static bool check_copy(struct relocation_check *check, const struct frames *frames,
                       const struct mapped_function *function) {
  const struct comparison *files = check->files;
  if (!check_range(check, "the function", function->original, function->original_size))
    return false;
  const struct fde *fde = frames_find(frames, function->original);
  struct exception_table table;
  return !fde || !fde->lsda || !may_be_relocated(files->input, fde->lsda) ||
         (exception_table_read(files->input, fde, files->arena, &table, files->error) &&
          check_range(check, "the exception table", fde->lsda, table.size));
}

bool check_relocations(const struct comparison *files, const struct frames *frames) {
  struct relocation_check check = {.files = files};
  vector_each (function, &files->map->functions)
    if (!check_copy(&check, frames, function))
      return false;
  vector_each (patch, &files->map->patches)
    if (!check_range(&check, "the patch", patch->address, patch->size))
      return false;
  return check_sections(&check);
}
