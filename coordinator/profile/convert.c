#include "coordinator/profile/convert.h"

#include <stdlib.h>

#include "common/model/address_map.h"
#include "coordinator/profile/formats/bolt.h"
#include "coordinator/profile/formats/stored.h"
#include "coordinator/profile/recording/outlines.h"
#include "coordinator/profile/recording/weights.h"
#include "coordinator/profile/selection.h"
#include "coordinator/store/ownership/mark.h"

static bool is_text_profile(struct bytes start) {
  return is_fdata(start) || is_preaggregated(start);
}

// BOLT's formats have no room to say who wrote them, so the format has to do.
static const struct mark text_mark = {"a text profile", .recognize = is_text_profile};

// Carried counts have no stored form. As edges they do not quite balance, which BOLT allows.
static void flatten_carried(struct recording *recording) {
  struct counts *counts = &recording->counts;
  vector_each (count, &counts->carried)
    if (count->count && count->to)
      vector_push(&recording->arena, &counts->edges, *count);
  counts->carried.count = 0;
}

static bool gather(struct profile *profile, const struct profile_subject *subject,
                   struct recording *recording, struct error *error) {
  struct image_profile found;
  recording_vector used = {0};
  if (!select_counts(&profile->recordings, subject, &recording->arena, &found, &used, error))
    return false;
  vector_each (warning, &found.warnings)
    profile_warn(profile, "%s", *warning);
  if (counts_empty(&found.counts))
    return fail(error, "the profiles hold nothing about %s", subject->name.path);
  recording->counts = found.counts;
  recording->samples = found.samples;
  recording->branches = found.branches;
  recording->plain_samples =
      count_vector_total(&found.counts.samples) / counts_one_sample(&found.counts);
  vector_each (source, &used)
    weighing_add(&recording->weighing,
                 &(struct weighing){.lightest = (*source)->weighing.lightest});
  recording->translated = found.translated;
  recording->digest = subject->name.digest;
  recording->build_path = subject->name.path;
  flatten_carried(recording);
  return true;
}

static bool write_text(struct profile *profile, struct recording *recording,
                       const struct image *image, const struct conversion *conversion,
                       struct error *error) {
  if (has_edges(&recording->counts) && recording->counts.samples.count)
    profile_warn(profile,
                 "BOLT's formats hold edges or samples, not both; the samples are left out");
  counts_round(&recording->counts);
  struct buffer out = {.arena = &recording->arena};
  if (conversion->format == FORMAT_PREAGGREGATED)
    preaggregated_write(recording, &out);
  else if (!fdata_write(recording, image, &out))
    return fail(error, "fdata names places by symbol, and %s has none for the code that ran",
                conversion->image_path);
  return mark_replace(&text_mark, conversion->output_path, buffer_bytes(&out), error);
}

static bool convert_for(struct profile *profile, const struct profile_subject *subject,
                        const struct conversion *conversion, struct error *error) {
  if (image_section_named(subject->image, ADDRESS_MAP_SECTION))
    return fail(error, "%s is an output of bfarm; give its original", conversion->image_path);
  struct recording *recording =
      recording_new(subject->name.path, subject->image->build_id, SPACE_ADDRESSES);
  struct profile result = {0};
  profile_add(&result, recording);
  bool done = gather(profile, subject, recording, error) &&
              add_outlines(&result, conversion->workers, error);
  result.time = profile->time;
  result.samples = recording->samples;
  result.branches = recording->branches;
  if (done && conversion->format == FORMAT_STORED)
    done = store_profile(&result, conversion->output_path, error);
  else if (done)
    done = write_text(profile, recording, subject->image, conversion, error);
  profile_free(&result);
  return done;
}

bool convert_profile(struct profile *profile, const struct conversion *conversion,
                     struct error *error) {
  struct image image;
  if (!image_open(conversion->image_path, &image, error))
    return fail_within(error, "%s", conversion->image_path);
  char *path = realpath(conversion->image_path, NULL);
  struct profile_subject subject = {&image, {.path = path}, path, conversion->workers};
  bool done = (path || fail_errno(error, "%s", conversion->image_path)) &&
              file_digest(image.file.descriptor, &subject.name.digest, error) &&
              convert_for(profile, &subject, conversion, error);
  free(path);
  image_close(&image);
  return done;
}
