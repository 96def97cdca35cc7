#include "coordinator/trial/culprits.h"

#include <math.h>

enum {
  CONFIRMATION_ATTEMPTS = 2,
  SEARCH_ATTEMPTS = 3,
};

static size_t length_of(struct stretch stretch) {
  return stretch.end - stretch.start;
}

// Follows the half that has more of the loss, down to one output. `*group` becomes the shortest
// stretch on the way that has most of it.
static bool narrow(const struct search *search, double whole_loss, struct stretch *suspects,
                   struct stretch *group) {
  for (double loss = whole_loss; length_of(*suspects) > 1;) {
    struct stretch half = {suspects->start, (suspects->start + suspects->end) / 2};
    struct race_result result;
    if (!search->race(search->context, half, loss, &result))
      return false;
    double share = log(result.ratio);
    *suspects = share > loss / 2 ? half : (struct stretch){half.end, suspects->end};
    loss = fmax(share, loss - share);
    if (loss > whole_loss / 2 && length_of(*suspects) > 1)
      *group = *suspects;
  }
  return true;
}

static bool bears_out(const struct race_result *result, double whole_loss) {
  return pace_of(result) == PACE_SLOWER || log(result->ratio) > whole_loss / 2;
}

// Noise alone would lead to some output too, so nothing is blamed without a race of its own.
static bool try_stretch(const struct search *search, struct stretch suspects, double whole_loss,
                        struct stretch *culprits) {
  struct race_result result;
  if (!search->race(search->context, suspects, 0, &result))
    return false;
  if (bears_out(&result, whole_loss))
    *culprits = suspects;
  return true;
}

// Shortens `*culprits` to one output, or else to a group, if either bears the loss out.
static bool search_within(const struct search *search, double loss, struct stretch *culprits) {
  struct stretch suspect = *culprits;
  struct stretch group = *culprits;
  return narrow(search, loss, &suspect, &group) && try_stretch(search, suspect, loss, culprits) &&
         (length_of(*culprits) <= length_of(group) || try_stretch(search, group, loss, culprits));
}

// The first race is one of many in a batch, so it may have been chance. A loss that is real must
// not get through by one lucky race either.
static bool confirm_loss(const struct search *search, struct race_result *whole, bool *is_real) {
  struct race_result result;
  *is_real = false;
  for (int i = 0; i < CONFIRMATION_ATTEMPTS && !*is_real; i++) {
    if (!search->race(search->context, (struct stretch){0, search->count}, 0, &result))
      return false;
    *is_real = bears_out(&result, log(whole->ratio));
  }
  if (!*is_real)
    *whole = result;
  return true;
}

bool find_culprits(const struct search *search, struct race_result *whole,
                   struct stretch *culprits) {
  bool is_real = false;
  if (!confirm_loss(search, whole, &is_real))
    return false;
  *culprits = (struct stretch){0, is_real ? search->count : 0};
  // One wrong turn spoils a bisection. If all fail, many outputs lose a little each.
  for (int attempt = 0; attempt < SEARCH_ATTEMPTS && length_of(*culprits) > 1; attempt++)
    if (!search_within(search, log(whole->ratio), culprits))
      return false;
  return true;
}
