// Joins the reports of a batch that was divided with --part into the one that a single run writes.
#pragma once

#include "coordinator/manifest/manifest.h"
#include "coordinator/output/publisher.h"
#include "coordinator/report/report.h"

// "out.report.json" becomes "out.report.part-2-of-8.json". The whole batch's is `report` itself.
const char *part_report_path(const char *report, struct part part, struct arena *arena);

// Writes the manifest's report, and leaves its totals in `report`. Fails if a part's is missing.
bool merge_reports(const struct manifest *manifest, uint64_t part_count, struct report *report,
                   struct error *error);
