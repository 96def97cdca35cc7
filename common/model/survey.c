#include "common/model/survey.h"

RECORD_TYPE(survey_request, RECORD_FIELD(survey_request, image, image_name_type));

RECORD_TYPE(survey_reply, TEXT_FIELD(survey_reply, refusal),
            UNSIGNED_FIELD(survey_reply, refusal_code), PACKED_FIELD(survey_reply, regions),
            PACKED_FIELD(survey_reply, references), PACKED_FIELD(survey_reply, findings),
            RECORD_FIELD(survey_reply, loader_search, loader_search_type));

RECORD_TYPE(scan_request, RECORD_FIELD(scan_request, image, image_name_type),
            UNSIGNED_FIELD(scan_request, first), UNSIGNED_FIELD(scan_request, count),
            UNSIGNED_FIELD(scan_request, blind), PACKED_FIELD(scan_request, callees),
            PACKED_FIELD(scan_request, readers), PACKED_FIELD(scan_request, assignments));

RECORD_TYPE(scan_reply, PACKED_FIELD(scan_reply, references), PACKED_FIELD(scan_reply, variables),
            PACKED_FIELD(scan_reply, findings));

uint32_t region_at(const region_vector *regions, uint64_t address) {
  const struct region *region = vector_floor(regions, address);
  bool holds = region && address - region->address < region->size;
  return holds ? (uint32_t)(region - regions->items) : NO_INDEX;
}
