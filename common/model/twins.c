#include "common/model/twins.h"

// The loaded sections come first in an output, in their old order.
const struct section *twin_section(const struct image *input, const struct image *output,
                                   const struct section *section) {
  size_t index = 1;
  for (const struct section *earlier = input->sections.items; earlier < section; earlier++)
    index += (earlier->header.sh_flags & SHF_ALLOC) != 0;
  return index < output->sections.count ? &output->sections.items[index] : NULL;
}

uint64_t twin_address(const struct image *input, const struct image *output, uint64_t address) {
  const struct section *section = image_section_at(input, address);
  const struct section *twin = section ? twin_section(input, output, section) : NULL;
  return twin ? address - section->header.sh_addr + twin->header.sh_addr : address;
}
