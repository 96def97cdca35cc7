// What the survey and the scans found the program to do with its own bytes.
#include "coordinator/pipeline/image_work.h"

// The findings are in order of address, so each region is passed only once.
static void skip_covered(region_vector *regions, const struct finding *finding, size_t *next) {
  for (; *next < regions->count && regions->items[*next].address < finding->end; ++*next) {
    struct region *region = &regions->items[*next];
    if (!region->skip && region->address + region->size > finding->start)
      region->skip = (uint32_t)finding->skip;
  }
}

void apply_findings(struct image_work *work) {
  finding_vector *findings = &work->findings;
  // By every field, so that a function's reason does not depend on the order of replies.
  vector_sort_by(findings, end);
  vector_sort_by(findings, skip);
  vector_sort(findings);
  size_t next_region = 0;
  size_t kept = 0;
  vector_each (finding, findings) {
    struct finding *last = kept ? &findings->items[kept - 1] : NULL;
    if (finding->skip)
      skip_covered(&work->regions, finding, &next_region);
    else if (last && finding->start <= last->end)
      last->end = max_u64(last->end, finding->end);
    else
      findings->items[kept++] = *finding;
  }
  findings->count = kept;
}
