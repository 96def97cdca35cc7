#include "coordinator/trial/findings.h"

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"

enum {
  FINDINGS_VERSION = 1,
  SIZE_LIMIT = INT32_MAX,
};

RECORD_TYPE(slow_output, TEXT_FIELD(slow_output, path), PLAIN_FIELD(slow_output, bytes),
            TEXT_FIELD(slow_output, slowdown.command), PLAIN_FIELD(slow_output, slowdown.result));
RECORD_TYPE(figure, TEXT_FIELD(figure, measurement.command),
            PLAIN_FIELD(figure, measurement.result), UNSIGNED_FIELD(figure, measurement.outputs),
            PLAIN_FIELD(figure, all_outputs), PLAIN_FIELD(figure, opened_outputs),
            RECORDS_FIELD(figure, reads, used_path_type));
RECORD_TYPE(findings, UNSIGNED_FIELD(findings, version),
            RECORDS_FIELD(findings, slow_outputs, slow_output_type),
            RECORDS_FIELD(findings, figures, figure_type));

static const char *path_of(const struct lineup *lineup, struct arena *arena) {
  return arena_format(arena, "%s/measured%s", lineup->site->folder, lineup_suffix(lineup, arena));
}

static struct findings read_stored(const struct lineup *lineup) {
  struct arena *arena = lineup->workshop->arena;
  struct findings stored = {0};
  struct bytes packed;
  struct error ignored;
  bool is_read = !lineup->retrain &&
                 file_read(arena, path_of(lineup, arena), SIZE_LIMIT, &packed, &ignored) &&
                 record_unpack(&findings_type, packed, arena, &stored, &ignored);
  return is_read && stored.version == FINDINGS_VERSION ? stored : (struct findings){0};
}

static bool is_listed(const char *command, const text_vector *commands) {
  vector_each (listed, commands)
    if (command && !strcmp(command, *listed))
      return true;
  return false;
}

static struct figure figure_for(const char *command, const struct findings *stored) {
  vector_each (figure, &stored->figures) {
    if (figure->measurement.command && !strcmp(figure->measurement.command, command)) {
      figure->measurement.cached = true;
      return *figure;
    }
  }
  return (struct figure){0};
}

struct findings *findings_of(struct lineup *lineup) {
  struct arena *arena = lineup->workshop->arena;
  if (lineup->findings)
    return lineup->findings;
  struct findings stored = read_stored(lineup);
  struct findings *findings = lineup->findings = arena_new(arena, struct findings);
  vector_each (slow, &stored.slow_outputs)
    if (slow->path && is_listed(slow->slowdown.command, &lineup->manifest->measure))
      vector_push(arena, &findings->slow_outputs, *slow);
  vector_each (command, &lineup->manifest->measure)
    vector_push(arena, &findings->figures, figure_for(*command, &stored));
  return findings;
}

bool findings_save(const struct lineup *lineup, bool is_final, struct error *error) {
  struct arena arena = {0};
  struct findings stored = {.version = FINDINGS_VERSION};
  vector_each (slow, &lineup->findings->slow_outputs)
    if (slow->applies || !is_final)
      vector_push(&arena, &stored.slow_outputs, *slow);
  vector_each (figure, &lineup->findings->figures)
    if (figure->measurement.command && !figure->lacks_reads)
      vector_push(&arena, &stored.figures, *figure);
  struct buffer packed = {.arena = &arena};
  record_pack(&findings_type, &stored, &packed);
  bool written = file_replace(path_of(lineup, &arena), buffer_bytes(&packed), error);
  arena_release(&arena);
  return written;
}
