#include "coordinator/report/entries.h"

#include "coordinator/files/path.h"
#include "coordinator/report/report.h"
#include "coordinator/text/json.h"

enum {
  FEW_SAMPLES = 100,
};

static double share_of(uint64_t part, uint64_t whole) {
  return whole ? (double)min_u64(part, whole) / (double)whole : 0;
}

static void read_status(struct report_entry *entry, const json_t *image) {
  static const enum reason_code plain_codes[STATUS_COUNT] = {[STATUS_UNCHANGED] = REASON_UNCHANGED,
                                                             [STATUS_REFUSED] = REASON_REFUSED,
                                                             [STATUS_FAILED] = REASON_FAILED};
  const char *name = member_text(image, "status");
  entry->status = STATUS_UNCHANGED;
  for (enum image_status status = 0; name && status <= STATUS_FAILED; status++)
    if (!strcmp(name, status_name(status)))
      entry->status = status;
  entry->is_package = member_is_true(image, "is_package") || json_object_get(image, "output");
  entry->has_copies = entry->status == STATUS_REWRITTEN &&
                      member_count(json_object_get(image, "functions"), "rewritten");
  entry->code = reason_named(member_text(image, "reason_code"));
  entry->has_code = entry->code;
  if (!entry->code)
    entry->code = json_object_get(image, "held_back") ? REASON_SLOWER : plain_codes[entry->status];
}

static void read_warnings(struct report_entry *entry, const json_t *image, struct arena *arena) {
  const json_t *warnings = json_object_get(image, "warnings");
  const json_t *codes = json_object_get(image, "warning_codes");
  for (size_t i = 0; i < json_array_size(warnings); i++) {
    const char *text = json_string_value(json_array_get(warnings, i));
    enum reason_code code = reason_named(json_string_value(json_array_get(codes, i)));
    if (!text)
      continue;
    // Reports of 0.1.0 have no codes, and most of their warnings are of this kind.
    if (!codes && bytes_start_with(text_bytes(text), "thin profile:"))
      code = REASON_THIN_PROFILE;
    vector_push(arena, &entry->warnings,
                {code ? code : REASON_FILE_WARNING, arena_text(arena, text)});
  }
}

static bool is_skipped_as(const json_t *skip, enum skip_reason reason) {
  const char *name = member_text(skip, "reason");
  return name && !strcmp(name, skip_infos[reason].name);
}

static void read_setbacks(struct report_entry *entry, const json_t *image, struct arena *arena) {
  const json_t *skips = json_object_get(image, "skips");
  for (size_t i = 0; i < json_array_size(skips); i++) {
    const json_t *skip = json_array_get(skips, i);
    double share = share_of(member_count(skip, "weight"), entry->weight);
    if (is_skipped_as(skip, SKIP_EXCLUDED))
      entry->blamed += share;
    if (is_skipped_as(skip, SKIP_NOT_VERIFIED) || is_skipped_as(skip, SKIP_WORKER_CRASH)) {
      entry->faulty += share;
      entry->faults++;
    }
  }
  const json_t *blamed = json_object_get(image, "blamed");
  size_t count = json_array_size(blamed);
  const char *log = member_text(json_array_get(blamed, 0), "log");
  if (count)
    entry->blame = arena_format(arena, "%zu function%s left out; see %s in the state folder", count,
                                count == 1 ? "" : "s", log ? log : "the logs");
}

static void read_figures(struct report_entry *entry, const json_t *image, struct arena *arena) {
  const json_t *figures = json_object_get(image, "figures");
  const json_t *profile = json_object_get(image, "profile");
  const json_t *recordings = json_object_get(profile, "recordings");
  for (size_t i = 0; i < json_array_size(recordings); i++)
    if (json_is_string(json_array_get(recordings, i)))
      vector_push(arena, &entry->recordings,
                  arena_text(arena, json_string_value(json_array_get(recordings, i))));
  entry->weight = max_u64(member_count(profile, "weight"), member_count(figures, "profile_weight"));
  const char *kind = member_text(profile, "kind");
  entry->has_few_samples =
      kind && !strcmp(kind, "samples") && member_count(profile, "samples") < FEW_SAMPLES;
  if (entry->has_copies)
    entry->moved = share_of(member_count(figures, "rewritten_weight"), entry->weight);
  // What found no place in this build is in the recordings' weight, and not in its own.
  double matched = json_number_value(json_object_get(profile, "matched"));
  if (entry->recordings.count && matched > 0 && matched < 1)
    entry->moved *= matched;
  entry->size_before = member_count(figures, "size_before");
  entry->size_after = member_count(figures, "size_after");
  entry->pages_before = member_count(figures, "hot_pages_before");
  entry->pages_after = member_count(figures, "hot_pages_after");
  entry->counts_old_pages = json_object_get(figures, "hot_pages_stayed");
  entry->branches_before = member_count(figures, "taken_branches_before");
  entry->branches_after = member_count(figures, "taken_branches_after");
}

struct report_entry entry_from_json(const json_t *image, struct arena *arena) {
  struct report_entry entry = {.path = member_copy(image, "path", arena),
                               .package = member_copy(image, "package", arena),
                               .path_hex = member_copy(image, "path_hex", arena),
                               .reason = member_copy(image, "reason", arena),
                               .build_id = member_copy(image, "build_id", arena),
                               .output_build_id = member_copy(image, "output_build_id", arena)};
  const char *inside = entry.package ? path_inside(entry.path, entry.package) : NULL;
  entry.installed = inside ? inside : entry.path;
  read_status(&entry, image);
  read_warnings(&entry, image, arena);
  read_figures(&entry, image, arena);
  read_setbacks(&entry, image, arena);
  return entry;
}

void link_packages(report_entry_vector *entries, struct arena *arena) {
  name_index by_path = {0};
  vector_each (entry, entries)
    vector_push(arena, &by_path, {entry->path, entry});
  vector_sort_by_text(&by_path);
  vector_each (member, entries) {
    struct named_entry *found =
        member->package ? vector_find_text(&by_path, member->package) : NULL;
    if (!found)
      continue;
    struct report_entry *package = found->entry;
    package->is_package = true; // Reports of 0.1.0 do not say so.
    package->members_heat += member->heat;
    if (!package->first_member)
      package->first_member = member;
  }
}
