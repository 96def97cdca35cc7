// `bfarm inspect PACKAGE` and `bfarm inspect FOLDER`: a line for each image. Only one package is
// unpacked at a time, and lines appear as they are found out.
#include <errno.h>
#include <stdio.h>

#include "coordinator/batch/worth.h"
#include "coordinator/cli/inspect/print.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/files/folder.h"
#include "coordinator/report/archives.h"
#include "coordinator/report/summary.h"

enum verdict {
  VERDICT_OPTIMIZABLE,
  VERDICT_OUTPUT,
  VERDICT_UNCHANGED,
  VERDICT_REFUSED,
  VERDICT_FAILED,
  VERDICT_COUNT,
};

static const char *const verdict_names[VERDICT_COUNT] = {
    [VERDICT_OPTIMIZABLE] = "optimizable", [VERDICT_OUTPUT] = "output",
    [VERDICT_UNCHANGED] = "unchanged",     [VERDICT_REFUSED] = "refused",
    [VERDICT_FAILED] = "failed",
};

struct row {
  enum verdict verdict;
  const char *reason; // Of the last three verdicts.
  const char *detail; // Of the first two.
  json_t *overview;   // Or NULL.
};

struct contents {
  struct inspection *inspection;
  const struct operand *operand;
  json_t *images;
  json_t *packages;
  uint64_t counts[VERDICT_COUNT];
  uint64_t failed_packages;
  int lost_output; // Why standard output takes no more, or zero.
  // For the package at hand.
  const char *package;
  bool has_gain;
  uint64_t gain;
};

static bool is_text(const struct contents *contents) {
  return contents->inspection->format == INSPECT_TEXT;
}

static void print_row(struct contents *contents, enum tint tint, const char *word, const char *path,
                      const char *text) {
  if (!is_text(contents))
    return;
  print_line(contents->inspection, tint, "%-11s %s: %s", word, path, text);
  if (fflush(stdout))
    contents->lost_output = errno;
}

static void add_row(struct contents *contents, const char *path, struct row row) {
  const char *word = verdict_names[row.verdict];
  contents->counts[row.verdict]++;
  print_row(contents, row.verdict == VERDICT_FAILED ? TINT_HOT : TINT_NONE, word, path,
            row.reason ? row.reason : row.detail);
  json_array_append_new(contents->images,
                        json_pack("{s:o, s:o*, s:s, s:o*, s:o*}", "path", json_from_text(path),
                                  "package", json_from_text(contents->package), "status", word,
                                  "reason", json_from_text(row.reason), "overview", row.overview));
}

// The row names the file already.
static struct row failure(const struct error *error, const char *path, struct arena *arena) {
  const char *prefix = arena_format(arena, "%s: ", path);
  bool has_prefix = bytes_start_with(text_bytes(error->text), prefix);
  return (struct row){VERDICT_FAILED, .reason = error->text + (has_prefix ? strlen(prefix) : 0)};
}

static struct row row_of_output(struct inspection *one) {
  const struct address_map *map = &one->file->map;
  return (struct row){VERDICT_OUTPUT,
                      .detail = arena_format(&one->arena, "%s Functions moved: %s",
                                             mode_infos[map->mode].verdict,
                                             grouped(&one->arena, map->functions.count))};
}

static struct row row_of_rehearsal(struct inspection *one) {
  const struct image_result *result = &one->rehearsal;
  struct arena *arena = &one->arena;
  if (result->status != STATUS_REWRITTEN)
    return (struct row){result->status == STATUS_REFUSED ? VERDICT_REFUSED : VERDICT_UNCHANGED,
                        .reason = result->reason};
  if (one->has_profile)
    return (struct row){VERDICT_OPTIMIZABLE, .detail = describe_rewriting(result, arena)};
  return (struct row){VERDICT_OPTIMIZABLE,
                      .detail = arena_format(arena, "%s of %s functions can be moved",
                                             grouped(arena, result->rewritten.count),
                                             grouped(arena, result->function_count))};
}

static bool judge_uncovered(struct inspection *one, struct row *row) {
  *row = (struct row){VERDICT_UNCHANGED, .reason = one->profile.stale
                                                       ? "its profile is from another build"
                                                       : "no profile covers it"};
  if (!try_new_tables(one))
    return false;
  if (one->output)
    *row = (struct row){VERDICT_OPTIMIZABLE,
                        .detail = describe_rewriting(&one->rehearsal, &one->arena)};
  return true;
}

static bool judge_image(struct inspection *one, const struct location *location, struct row *row) {
  if (!inspection_open(one, location))
    return false;
  if (one->file->image.debug_only) {
    *row = (struct row){VERDICT_UNCHANGED, .reason = "it is a separate debug file"};
    return true;
  }
  if (one->original && one->profiles && !find_counts(one))
    return false;
  if (one->original && one->profiles && !one->has_profile)
    return judge_uncovered(one, row);
  if (one->original && !try_rewriting(one))
    return false;
  *row = one->original ? row_of_rehearsal(one) : row_of_output(one);
  return one->format != INSPECT_JSON || (row->overview = overview_to_json(one));
}

static void add_image(struct contents *contents, const struct location *location) {
  const struct inspection *all = contents->inspection;
  struct inspection one = {.workers = all->workers,
                           .format = all->format,
                           .is_one_of_many = true,
                           .profiles = all->profiles,
                           .searched_trees = all->searched_trees,
                           .rehearsal_file = -1};
  struct row row;
  if (!judge_image(&one, location, &row))
    row = failure(&one.error, location->path, &one.arena);
  if (row.verdict == VERDICT_OPTIMIZABLE && one.profiles) {
    contents->has_gain = true;
    contents->gain = add_saturating(contents->gain, gain_in(&one.rehearsal));
  }
  add_row(contents, location->path, row);
  inspection_close(&one);
}

static const char *describe_package(const struct package_format *format,
                                    const struct package_contents *listed, struct arena *arena) {
  const char *text = format->name;
  if (listed->name && listed->version)
    text = arena_format(arena, "%s, %s %s", text, listed->name, listed->version);
  vector_each (system, &listed->systems)
    if (system->name)
      text = arena_format(arena, "%s, %s", text, system->name);
  return listed->images.count ? text : arena_format(arena, "%s, with no program or library", text);
}

static void add_gain(struct contents *contents, json_t *package, struct arena *arena) {
  bool is_small = contents->gain < DEFAULT_LEAST_GAIN;
  json_object_set_new(package, "gain", json_count(contents->gain));
  json_object_set_new(package, "below_least_gain", json_boolean(is_small));
  print_row(contents, TINT_HEADING, "gain", contents->package,
            arena_format(arena, "%s taken branches, %s the default \"least_gain\"",
                         grouped(arena, contents->gain), is_small ? "below" : "enough for"));
}

static void add_members(struct contents *contents, struct shelved_package *unpacked,
                        struct arena *arena) {
  warn_about(contents->package, &unpacked->contents.warnings);
  vector_sort_by_text(&unpacked->contents.images);
  vector_each (image, &unpacked->contents.images) {
    const struct location location = member_location(contents->package, unpacked, image, arena);
    if (!contents->lost_output)
      add_image(contents, &location);
  }
}

static void add_package(struct contents *contents, const struct package_format *format,
                        const struct location *location) {
  struct arena arena = {0};
  struct shelved_package unpacked;
  struct error error;
  bool is_sound = unpack_into(contents->inspection->scratch, format, location->absolute, &arena,
                              &unpacked, &error);
  const struct package_contents *listed = &unpacked.contents;
  const char *reason = is_sound ? listed->declined : error.text;
  const char *status = reason ? verdict_names[is_sound ? VERDICT_REFUSED : VERDICT_FAILED] : NULL;
  json_t *package = json_pack(
      "{s:o, s:o*, s:o*, s:o*, s:s*, s:o*}", "path", json_from_text(location->path), "name",
      json_from_text(listed->name), "version", json_from_text(listed->version), "architecture",
      json_from_text(listed->architecture), "status", status, "reason", json_from_text(reason));
  print_row(contents, is_sound ? TINT_HEADING : TINT_HOT, status ? status : "package",
            location->path, reason ? reason : describe_package(format, listed, &arena));
  contents->failed_packages += !is_sound;
  contents->package = location->path;
  contents->has_gain = false;
  contents->gain = 0;
  add_members(contents, &unpacked, &arena);
  if (contents->has_gain)
    add_gain(contents, package, &arena);
  contents->package = NULL;
  json_array_append_new(contents->packages, package);
  folder_remove(unpacked.tree);
  arena_release(&arena);
}

static void add_input(struct contents *contents, const struct input_file *input) {
  const struct location location =
      operand_input(contents->operand, input, &contents->inspection->arena);
  if (input->kind == INPUT_PACKAGE)
    add_package(contents, input->format, &location);
  else if (input->kind == INPUT_IMAGE)
    add_image(contents, &location);
  else
    add_row(contents, location.path,
            (struct row){input->kind == INPUT_BAD ? VERDICT_FAILED : VERDICT_REFUSED,
                         .reason = input->reason});
}

static const char *counted(struct arena *arena, uint64_t count, const char *noun) {
  return arena_format(arena, "%s %s%s", grouped(arena, count), noun, count == 1 ? "" : "s");
}

static void print_totals(const struct contents *contents, const json_t *archives) {
  struct inspection *inspection = contents->inspection;
  struct arena *arena = &inspection->arena;
  const char *passed_over = describe_archives(archives, arena);
  if (passed_over)
    print_line(inspection, TINT_NONE, "passed over %s", passed_over);
  text_vector parts = {0};
  for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
    if (contents->counts[verdict])
      vector_push(
          arena, &parts,
          arena_format(arena, "%s %s", grouped(arena, contents->counts[verdict]),
                       verdict == VERDICT_OUTPUT ? "written by bfarm" : verdict_names[verdict]));
  size_t packages = json_array_size(contents->packages);
  print_line(inspection, TINT_HEADING, "%s%s%s%s%s",
             packages ? counted(arena, packages, "package") : "", packages ? ". " : "",
             counted(arena, json_array_size(contents->images), "image"), parts.count ? ": " : "",
             texts_join(arena, &parts, parts.count, ", "));
}

static bool explain_emptiness(struct inspection *inspection, const struct operand *operand) {
  json_t *archives = archives_to_json(&operand->found.archives);
  const char *others = describe_archives(archives, &inspection->arena);
  json_decref(archives);
  return fail(&inspection->error, "%s leads to no program, library or package%s%s", operand->text,
              others ? ", only " : "", others ? others : "");
}

bool inspect_contents(struct inspection *inspection, const struct operand *operand) {
  if (!operand->found.inputs.count)
    return explain_emptiness(inspection, operand);
  struct contents contents = {inspection, operand, json_array(), .packages = json_array()};
  vector_each (input, &operand->found.inputs)
    if (!contents.lost_output)
      add_input(&contents, input);
  json_t *archives = archives_to_json(&operand->found.archives);
  json_t *members =
      json_pack("{s:o, s:o, s:o, s:o*}", "path", json_from_text(operand->text), "packages",
                contents.packages, "images", contents.images, ARCHIVES_KEY, archives);
  if (is_text(&contents)) {
    print_totals(&contents, archives);
    json_decref(members);
  } else {
    print_json(inspection, members);
  }
  errno = contents.lost_output;
  if (errno && errno != EPIPE)
    return fail_errno(&inspection->error, "standard output");
  uint64_t failures = contents.failed_packages + contents.counts[VERDICT_FAILED];
  return !failures ||
         fail(&inspection->error, "%s failed", counted(&inspection->arena, failures, "file"));
}
