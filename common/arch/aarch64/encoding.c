#include "common/arch/aarch64/encoding.h"

#define BRANCH_REACH (UINT64_C(1) << 27)
#define PERCENT 100
#define HEADERS_AND_PADDING (UINT64_C(1) << 20)

bool a64_is_far(const struct image *image, uint32_t growth_percent) {
  uint64_t first_code = UINT64_MAX;
  uint64_t code_size = 0;
  vector_each (segment, &image->segments) {
    if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
      first_code = min_u64(first_code, segment->p_vaddr);
      code_size += segment->p_filesz;
    }
  }
  uint64_t added = scale_saturating(code_size, growth_percent, PERCENT) + HEADERS_AND_PADDING;
  return code_size && add_saturating(image->loaded_end - first_code, added) > BRANCH_REACH;
}
