#include "coordinator/store/result.h"

#include "common/base/cursor.h"

// Records cannot hold a list of texts, so the warnings are joined, each with its zero.
struct stored_result {
  struct image_result result;
  struct bytes warnings;
};

RECORD_TYPE(stored_result, UNSIGNED_FIELD(stored_result, result.status),
            TEXT_FIELD(stored_result, result.reason), UNSIGNED_FIELD(stored_result, result.code),
            BYTES_FIELD(stored_result, warnings),
            UNSIGNED_FIELD(stored_result, result.function_count),
            PACKED_FIELD(stored_result, result.rewritten),
            PACKED_FIELD(stored_result, result.skipped), PLAIN_FIELD(stored_result, result.figures),
            BYTES_FIELD(stored_result, result.build_id),
            UNSIGNED_FIELD(stored_result, result.wrote_debug_output),
            UNSIGNED_FIELD(stored_result, result.debug_setbacks));

void image_result_pack(const struct image_result *result, struct buffer *out) {
  struct buffer warnings = {.arena = out->arena};
  vector_each (warning, &result->warnings)
    buffer_text(&warnings, *warning);
  record_pack(&stored_result_type, &(struct stored_result){*result, buffer_bytes(&warnings)}, out);
}

bool image_result_unpack(struct bytes packed, struct arena *arena, struct image_result *result) {
  struct stored_result stored = {0};
  struct error ignored;
  if (!record_unpack(&stored_result_type, packed, arena, &stored, &ignored))
    return false;
  *result = stored.result;
  struct cursor warnings = cursor_over(stored.warnings, "warnings");
  while (cursor_left(&warnings))
    vector_push(arena, &result->warnings, cursor_text(&warnings));
  vector_each (skip, &result->skipped)
    if (skip->reason >= SKIP_REASON_COUNT)
      return false;
  return result->status <= STATUS_FAILED && result->code < REASON_COUNT;
}

size_t count_crashed_functions(const struct image_result *result) {
  size_t count = 0;
  vector_each (skip, &result->skipped)
    count += skip->reason == SKIP_WORKER_CRASH;
  return count;
}
