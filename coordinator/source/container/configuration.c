// A container's configuration, with one more layer.
#include "coordinator/source/container/revision.h"
#include "coordinator/text/json.h"

// Tools pair the entries with the layers, and reject a history that has too few.
static void complete_history(json_t *history, size_t layer_count) {
  size_t told = 0;
  for (size_t i = 0; i < json_array_size(history); i++)
    told += !member_is_true(json_array_get(history, i), "empty_layer");
  for (; told < layer_count; told++)
    json_array_append_new(history, json_object());
}

// The new entry has the image's own date, since the present one would differ from run to run.
json_t *revised_configuration(const struct revised_container *revised, struct arena *arena) {
  const struct container *container = revised->container;
  json_t *config = json_deep_copy(container->config->document);
  json_t *ids = json_object_get(json_object_get(config, "rootfs"), "diff_ids");
  if (!json_is_array(json_object_get(config, "history")))
    json_object_set_new(config, "history", json_array());
  json_t *history = json_object_get(config, "history");
  const char *own_layer = json_string_value(json_array_get(ids, container->layers.count));
  if (own_layer)
    json_array_remove(history, own_history_entry(config, own_layer));
  complete_history(history, container->layers.count);
  json_array_append_new(
      history,
      json_pack("{s:o*, s:s, s:s}", "created", json_from_text(member_text(config, "created")),
                "created_by", "bfarm", "comment",
                arena_format(arena, OWN_LAYER_COMMENT "%s", revised->layer.diff_id)));
  set_top_layer(ids, container, json_string(revised->layer.diff_id));
  return config;
}
