// Merges the fragments of one image into an output file.
#pragma once

#include "common/model/address_map.h"
#include "coordinator/store/result.h"

struct link_job {
  const struct image *image;
  struct digest digest;
  const char *path; // Under the root.
  const struct recipe *recipe;
  const fragment_vector *fragments;   // By address. Skipped ones are passed over.
  const reference_vector *references; // By target.
  const reference_vector *old_calls;  // Those that may be aimed at copies.
  int output;                         // Empty.
  unsigned threads;
  const struct loader_search *search; // NULL unless it is a loader that gets an index of symbols.
};

// The output is of use only if it pays, there is no refusal, and nothing is out of reach.
struct linked {
  bool pays; // It has copies, or something else that is worth an output.
  const char *refusal;
  const char *warning;
  address_vector
      out_of_reach; // Functions whose copies cannot be made to work where they would lie.
  struct address_map map;
  struct bytes build_id;
  struct table_figures tables;
};

// Whether an output without copies may be worth making. It reads little, and trusts none of it.
bool may_pay_without_copies(const struct image *image, const struct recipe *recipe);

// Whether the recipe asks for an index of symbols, and the image is a dynamic loader.
bool may_get_index(const struct image *image, const struct recipe *recipe);

// The result lives in `arena`, and points into the fragments.
bool link_image(const struct link_job *job, struct arena *arena, struct linked *linked,
                struct error *error);
