#include "coordinator/report/measurement.h"

#include "coordinator/text/json.h"

static json_t *race_to_json(const char *command, const struct race_result *result) {
  return json_pack("{s:o, s:f, s:f, s:f, s:o}", "command", json_from_text(command), "ratio",
                   result->ratio, "low", result->low, "high", result->high, "rounds",
                   json_count(result->rounds));
}

struct race_result race_from_json(const json_t *race) {
  return (struct race_result){.ratio = json_number_value(json_object_get(race, "ratio")),
                              .low = json_number_value(json_object_get(race, "low")),
                              .high = json_number_value(json_object_get(race, "high")),
                              .rounds = member_count(race, "rounds")};
}

static json_t *measurement_to_json(const struct measurement *measurement) {
  static const char *const verdicts[] = {
      [PACE_UNCLEAR] = "no clear difference", [PACE_FASTER] = "faster", [PACE_SLOWER] = "slower"};
  const struct race_result *result = &measurement->result;
  json_t *object = race_to_json(measurement->command, result);
  json_object_set_new(object, "verdict",
                      json_string(result->rounds ? verdicts[pace_of(result)] : "not raced"));
  json_object_set_new(object, "outputs", json_count(measurement->outputs));
  json_object_set_new(object, "container", json_from_text(measurement->container));
  if (result->rounds) {
    json_object_set_new(object, "seconds_before", json_real(result->seconds_before));
    json_object_set_new(object, "seconds_after", json_real(result->seconds_before * result->ratio));
  }
  json_object_set_new(object, "cached", json_boolean(measurement->cached && result->rounds));
  return object;
}

json_t *measurements_to_json(const measurement_vector *measurements) {
  json_t *list = json_array();
  vector_each (measurement, measurements)
    json_array_append_new(list, measurement_to_json(measurement));
  return list;
}

json_t *slowdown_to_json(const struct slowdown *slowdown) {
  return race_to_json(slowdown->command, &slowdown->result);
}
