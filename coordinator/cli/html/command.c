// `bfarm report`: its options, and the files that they name.
#include <stdio.h>

#include "common/base/numbers.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/html/document.h"
#include "coordinator/cli/html/page.h"
#include "coordinator/files/path.h"
#include "coordinator/files/version.h"
#include "coordinator/store/ownership/mark.h"

struct page_request {
  const char *report;
  const char *since; // Or NULL.
  const char *html;
};

static bool has_title(struct bytes start) {
  return bytes_contain(start, "<title>bfarm report</title>");
}

static const struct mark page_mark = {"a page", "<!DOCTYPE html>", "</html>\n", has_title};

static bool write_stream(FILE *stream, struct bytes page) {
  return stream && fwrite(page.data, 1, page.size, stream) == page.size && !fflush(stream);
}

static bool write_page(const char *path, struct bytes page, struct error *error) {
  if (!strcmp(path, "-"))
    return write_stream(stdout, page) || fail_errno(error, "standard output");
  // A pipe or a device is written through, not replaced.
  struct stat status;
  if (stat(path, &status) || S_ISREG(status.st_mode))
    return mark_replace(&page_mark, path, page, error);
  FILE *stream = fopen(path, "we");
  bool written = write_stream(stream, page) || fail_errno(error, "%s", path);
  if (stream)
    fclose(stream);
  return written;
}

static bool make_page(const struct page_request *request, struct error *error) {
  struct named_report current = {path_name(request->report), report_load(request->report, error)};
  struct named_report earlier = {0};
  if (current.report && request->since) {
    earlier = (struct named_report){path_name(request->since), report_load(request->since, error)};
    if (!strcmp(earlier.name, current.name))
      earlier.name = request->since;
  }
  struct arena arena = {0};
  bool done = current.report && (!request->since || earlier.report) &&
              write_page(request->html, page_for(&current, &earlier, &arena), error);
  arena_release(&arena);
  json_decref(current.report);
  json_decref(earlier.report);
  return done;
}

int report_main(int argc, char **argv) {
  struct page_request request = {0};
  const struct command_option options[] = {
      {"html", 0, "FILE", "Write the page here; - for standard output (required)",
       .text = &request.html},
      {"since", 0, "REPORT", "Show what changed since this earlier report", .text = &request.since},
  };
  const struct command_syntax syntax = {
      .name = "report",
      .operands = "REPORT",
      .description = "Turns a batch's JSON report into one web page, which needs no other file.",
      .options = options,
      .option_count = COUNT_OF(options),
  };
  int status = EXIT_USAGE;
  request.report = arguments_parse_one(syntax, argc, argv, &status);
  if (!request.report)
    return status;
  if (!request.html || !*request.html)
    return usage_error(syntax.name, "give the file to write with --html");
  if (is_same_file(request.html, request.report) || is_same_file(request.html, request.since))
    return usage_error(syntax.name, "the page would overwrite the report %s", request.html);
  struct error error;
  return exit_status_for(make_page(&request, &error), &error);
}
