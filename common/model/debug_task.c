#include "common/model/debug_task.h"

#include "common/elf/debug_data.h"

RECORD_TYPE(function_frames, UNSIGNED_FIELD(function_frames, address),
            BYTES_FIELD(function_frames, hot_notes), BYTES_FIELD(function_frames, cold_notes));
RECORD_TYPE(described_function, UNSIGNED_FIELD(described_function, start),
            UNSIGNED_FIELD(described_function, end), UNSIGNED_FIELD(described_function, entry),
            UNSIGNED_FIELD(described_function, unit),
            UNSIGNED_FIELD(described_function, is_cplusplus),
            UNSIGNED_FIELD(described_function, has_namesakes),
            UNSIGNED_FIELD(described_function, may_be_inlined));
RECORD_TYPE(debug_request, RECORD_FIELD(debug_request, image, image_name_type),
            UNSIGNED_FIELD(debug_request, only_peeks), PACKED_FIELD(debug_request, functions),
            RECORD_FIELD(debug_request, output, image_name_type),
            RECORD_FIELD(debug_request, separate, image_name_type),
            RECORD_FIELD(debug_request, shared, image_name_type), TEXT_FIELD(debug_request, folder),
            UNSIGNED_FIELD(debug_request, threads), TEXT_FIELD(debug_request, trouble),
            TEXT_FIELD(debug_request, link_name), UNSIGNED_FIELD(debug_request, lacks_names),
            UNSIGNED_FIELD(debug_request, describes_inlining),
            RECORDS_FIELD(debug_request, frames, function_frames_type));
RECORD_TYPE(file_ending, BYTES_FIELD(file_ending, header), UNSIGNED_FIELD(file_ending, start),
            TEXT_FIELD(file_ending, path), BYTES_FIELD(file_ending, content));
RECORD_TYPE(debug_reply, UNSIGNED_FIELD(debug_reply, detail),
            RECORDS_FIELD(debug_reply, described, described_function_type),
            UNSIGNED_FIELD(debug_reply, is_too_large), BYTES_FIELD(debug_reply, warnings),
            RECORD_FIELD(debug_reply, output, file_ending_type),
            RECORD_FIELD(debug_reply, debug_file, file_ending_type));

enum debug_detail debug_detail_in(const struct image *image) {
  if (has_dwarf(image))
    return DETAIL_LINES;
  return image_section_of_type(image, SHT_SYMTAB) ? DETAIL_FUNCTIONS : DETAIL_NONE;
}

struct digest debug_file_identity(const struct image *file) {
  struct digest identity = digest_of(file->build_id);
  vector_each (section, &file->sections)
    identity.low = hash_of(&section->header, sizeof section->header, identity.low);
  return identity;
}
