#include "coordinator/report/recorded.h"

#include "coordinator/text/json.h"

void recorded_settle(struct recorded *recorded, uint64_t (*join)(uint64_t, uint64_t)) {
  vector_sort_by_text(&recorded->builds);
  size_t kept = 0;
  vector_each (build, &recorded->builds) {
    struct recorded_build *last = kept ? &recorded->builds.items[kept - 1] : NULL;
    if (!last || strcmp(last->id, build->id) != 0) {
      recorded->builds.items[kept++] = *build;
      continue;
    }
    last->weight = join(last->weight, build->weight);
    if (build->path && (!last->path || strcmp(build->path, last->path) < 0))
      last->path = build->path;
  }
  recorded->builds.count = kept;
}

json_t *recorded_to_json(const struct recorded *recorded) {
  if (!recorded->builds.count && !recorded->in_no_file)
    return NULL;
  json_t *builds = json_array();
  vector_each (build, &recorded->builds)
    json_array_append_new(builds, json_pack("{s:o, s:o*, s:o}", "id", json_from_text(build->id),
                                            "path", json_from_text(build->path), "weight",
                                            json_count(build->weight)));
  return json_pack("{s:b, s:b, s:o, s:o}", "has_samples", recorded->has_samples, "has_counts",
                   recorded->has_counts, "in_no_file", json_count(recorded->in_no_file), "builds",
                   builds);
}

void recorded_join(struct recorded *recorded, const json_t *object, struct arena *arena) {
  recorded->has_samples |= member_is_true(object, "has_samples");
  recorded->has_counts |= member_is_true(object, "has_counts");
  recorded->in_no_file = max_u64(recorded->in_no_file, member_count(object, "in_no_file"));
  const json_t *builds = json_object_get(object, "builds");
  for (size_t i = 0; i < json_array_size(builds); i++) {
    const json_t *build = json_array_get(builds, i);
    const char *id = member_copy(build, "id", arena);
    if (id)
      vector_push(arena, &recorded->builds,
                  {id, member_copy(build, "path", arena), member_count(build, "weight")});
  }
  recorded_settle(recorded, max_u64);
}
