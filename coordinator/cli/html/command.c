// `bfarm report`: its options, and the files that they name.
#include <stdio.h>

#include "common/base/numbers.h"
#include "coordinator/cli/arguments.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/html/document.h"
#include "coordinator/cli/html/page.h"
#include "coordinator/cli/html/text.h"
#include "coordinator/files/path.h"
#include "coordinator/files/version.h"
#include "coordinator/store/ownership/mark.h"

struct page_request {
  const char *report;
  const char *since; // Or NULL.
  const char *html;  // NULL for the terminal.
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

static bool load(const char *path, struct named_report *named, struct arena *arena,
                 struct error *error) {
  *named = (struct named_report){path_name(path), .report = report_load(path, error)};
  if (named->report)
    named->briefing = brief_report(named->report, arena);
  return named->report;
}

static bool show_report(const struct page_request *request, struct error *error) {
  struct arena arena = {0};
  struct named_report current = {0};
  struct named_report earlier = {0};
  bool done = load(request->report, &current, &arena, error) &&
              (!request->since || load(request->since, &earlier, &arena, error));
  if (earlier.report && !strcmp(earlier.name, current.name))
    earlier.name = request->since;
  if (done && request->html)
    done = write_page(request->html, page_for(&current, &earlier, &arena), error);
  else if (done)
    done = write_page("-", text_for(&current, &earlier, &arena), error);
  arena_release(&arena);
  json_decref(current.report);
  json_decref(earlier.report);
  return done;
}

int report_main(int argc, char **argv) {
  struct page_request request = {0};
  const struct command_option options[] = {
      {"html", 0, "FILE", "Write a web page here instead; - for standard output",
       .text = &request.html},
      {"since", 0, "REPORT", "Show what changed since this earlier report", .text = &request.since},
  };
  const struct command_syntax syntax = {
      .name = "report",
      .operands = "REPORT",
      .description = "Tells from a batch's JSON report how the run went, and what to do.\nThe web "
                     "page has every file's figures too, and needs no other file.",
      .options = options,
      .option_count = COUNT_OF(options),
  };
  int status = EXIT_USAGE;
  request.report = arguments_parse_one(syntax, argc, argv, &status);
  if (!request.report)
    return status;
  if (request.html && !*request.html)
    return usage_error(syntax.name, "give the file to write with --html");
  if (request.html &&
      (is_same_file(request.html, request.report) || is_same_file(request.html, request.since)))
    return usage_error(syntax.name, "the page would overwrite the report %s", request.html);
  struct error error;
  return exit_status_for(show_report(&request, &error), &error);
}
