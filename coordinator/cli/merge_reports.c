// `bfarm merge-reports`: ends a batch that was run in parts.
#include "coordinator/batch/batch.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/terminal.h"

static int merge(const char *path, uint64_t parts, struct arena *arena) {
  struct manifest manifest;
  struct error error;
  if (!manifest_load(path, arena, &manifest, &error)) {
    terminal_error("%s", error.text);
    return EXIT_USAGE;
  }
  struct terminal terminal = {0};
  return (int)batch_merge(&manifest, parts, terminal_observer(&terminal));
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
          "Ends a batch that was run with `bfarm submit --part K/N`: joins the parts' reports "
          "into\n"
          "the manifest's, and removes the outputs that no longer apply.\n\n"
          "Exit status: that of a single run; 1 also if a part's report is missing or out of date.",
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
