// What became of one image, as the cache keeps it and the report tells it.
#pragma once

#include "common/model/fragment.h"
#include "common/model/reason.h"

enum image_status {
  STATUS_REWRITTEN,
  STATUS_UNCHANGED,
  STATUS_REFUSED,
  STATUS_FAILED,
};

struct skipped_function {
  uint64_t address;
  uint64_t weight; // Its share of `profile_weight`.
  uint64_t reason; // An enum skip_reason.
};

#define HEAT_BUCKETS 128

// Where the profile's weight lies in a range of addresses, cut into equal parts.
struct heat_map {
  uint64_t start;
  uint64_t end;
  uint64_t buckets[HEAT_BUCKETS];
};

// What the new dynamic tables spare the loader. All is zero for a change that was not made.
struct table_figures {
  uint64_t packed_relocations;
  uint64_t merged_lookups;
  uint64_t filter_bytes_before;
  uint64_t filter_bytes_after;
  uint64_t gain; // An estimate for one start, in taken branches.
};

// Sizes are exact. The rest are estimates from the profile.
struct image_figures {
  uint64_t size_before;
  uint64_t size_after;
  uint64_t code_bytes; // In all functions.
  uint64_t rewritten_bytes;
  uint64_t hot_bytes;
  uint64_t cold_bytes;
  uint64_t profile_weight;
  uint64_t rewritten_weight; // The rest still runs in old text.
  uint64_t profiled_functions;
  uint64_t hot_pages_before; // Of 4 KiB.
  uint64_t hot_pages_after;
  uint64_t hot_pages_stayed; // Those of them that are old text.
  struct fragment_figures flow;
  struct table_figures tables;
  uint64_t has_index; // Of symbols, in a loader. Zero or one.
  struct heat_map heat_before;
  struct heat_map heat_after;  // In the copies,
  struct heat_map heat_stayed; // and in old text.
};

struct image_result {
  enum image_status status;
  const char *reason;    // Unless rewritten.
  enum reason_code code; // Unless it has copies.
  text_vector warnings;
  uint64_t function_count;
  address_vector rewritten; // The functions, by address.
  VECTOR(struct skipped_function) skipped;
  struct image_figures figures;
  struct bytes build_id; // Of the output.
  bool wrote_debug_output;
  uint32_t debug_setbacks; // Tasks on its debug data that were given up, but might work next time.
  uint64_t retries;
};

size_t count_crashed_functions(const struct image_result *result);
// Leaves out `retries`, which says something about one run and nothing about the image.
void image_result_pack(const struct image_result *result, struct buffer *out);
bool image_result_unpack(struct bytes packed, struct arena *arena, struct image_result *result);
