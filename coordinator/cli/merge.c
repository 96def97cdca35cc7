#include "coordinator/cli/merge.h"

#include <stdio.h>

#include "coordinator/cli/arguments.h"
#include "coordinator/cli/terminal.h"
#include "coordinator/report/merge.h"
#include "coordinator/report/summary.h"

static int merge(const char *path, uint64_t parts, struct arena *arena) {
  struct manifest manifest;
  struct error error;
  struct report report = {.images.arena = arena};
  bool loaded = manifest_load(path, arena, &manifest, &error);
  if (!loaded || !merge_reports(&manifest, parts, &report, &error)) {
    terminal_error("%s", error.text);
    return loaded ? EXIT_FAILED : EXIT_USAGE;
  }
  puts(describe_totals(&report, arena));
  return report.counts[STATUS_FAILED] ? EXIT_FAILED : EXIT_DONE;
}

int merge_reports_main(int argc, char **argv) {
  uint64_t parts = 0;
  const struct command_option option = {
      "parts",           0, "N", "The batch was run as N parts (required)", .number = &parts,
      .most = MOST_PARTS};
  const struct command_syntax syntax = {
      .name = "merge-reports",
      .operands = "MANIFEST",
      .description =
          "Joins the reports of `bfarm submit --part K/N` into the manifest's report.\n\n"
          "Exit status: 0 if no image failed; 1 if some did, or a part has no report.",
      .options = &option,
      .option_count = 1,
  };
  int status = EXIT_USAGE;
  const char *manifest = arguments_parse_one(syntax, argc, argv, &status);
  if (!manifest)
    return status;
  if (!parts)
    return usage_error(syntax.name, "say with --parts how many parts there are");
  struct arena arena = {0};
  status = merge(manifest, parts, &arena);
  arena_release(&arena);
  return status;
}
