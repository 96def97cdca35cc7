// A report for a reader with one minute: one sentence, what to do, and why files were left alone.
// The terminal and the page only show what is worked out here.
#pragma once

#include "coordinator/report/shares.h"

struct mention {
  const char *path;                 // NULL for what concerns the whole run.
  const char *note;                 // Or NULL.
  double share;                     // Of the recorded time, at stake.
  const struct report_entry *entry; // NULL unless it is in the batch.
};

// All that has one reason.
struct topic {
  enum reason_code code;
  double share;
  VECTOR(struct mention) mentions; // The hottest first.
};
typedef VECTOR(struct topic) topic_vector;

enum tone {
  TONE_PLAIN,
  TONE_GOOD,
  TONE_WARNING,
  TONE_BAD,
};

struct briefing {
  const json_t *head;
  report_entry_vector entries; // In the order of the report.
  struct time_shares time;
  const char *sentence;
  enum tone tone;
  topic_vector actions; // Both by the time at stake.
  topic_vector reasons;
};

// `head` has the members of the report before its images. It must outlive the briefing.
struct briefing brief(const json_t *head, report_entry_vector entries, struct arena *arena);
// Of a whole report.
struct briefing brief_report(const json_t *report, struct arena *arena);

// "27.1% optimized" and the like are made of these.
const char *time_use_name(const struct briefing *briefing, enum time_use use);

// A share below this is not worth the reader's minute.
#define NOTABLE_SHARE 0.01

// sentence.c: sets the sentence and its tone, once all else is known.
void write_sentence(struct briefing *briefing, struct arena *arena);
bool is_of_one_part(const json_t *head);
