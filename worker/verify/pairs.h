// An address that two instructions form: one gives its page, and a later one adds the rest.
// To redirect it, both must change, and agree.
#pragma once

#include "worker/verify/check.h"

struct address_pair {
  struct decoded page;
  struct decoded rest;
};

// The pair of the input that `half` belongs to. There is none if the page may have another use.
bool find_pair(const struct check *check, const struct decoded *half, struct address_pair *pair);

// What a pair of the input forms, and what it does in the output's old code. False if a patch of
// another kind has overwritten a half.
bool redirection_by_pair(const struct check *check, const struct address_pair *pair,
                         struct redirection *redirection);

// Whether `original` may be half of a redirected address, when `twin` stands for it. It is quick.
bool may_be_redirected_half(const struct check *check, const struct decoded *original,
                            const struct decoded *twin);

// `twin`, in a copy or in old code, stands for `original`, a half of `pair`.
bool check_half(struct check *check, const struct address_pair *pair,
                const struct decoded *original, const struct decoded *twin);
