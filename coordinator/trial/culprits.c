#include "coordinator/trial/culprits.h"

#include <math.h>

// Follows the half that has more of the loss, down to one output. `*group` becomes the shortest
// stretch on the way that has most of it.
static bool narrow(const struct search *search, double whole_loss, struct stretch *suspects,
                   struct stretch *group) {
  for (double loss = whole_loss; suspects->end - suspects->start > 1;) {
    struct stretch half = {suspects->start, (suspects->start + suspects->end) / 2};
    struct race_result result;
    if (!search->race(search->context, half, loss, &result))
      return false;
    double share = log(result.ratio);
    *suspects = share > loss / 2 ? half : (struct stretch){half.end, suspects->end};
    loss = fmax(share, loss - share);
    if (loss > whole_loss / 2 && suspects->end - suspects->start > 1)
      *group = *suspects;
  }
  return true;
}

static bool bears_out(const struct race_result *result, double whole_loss) {
  return pace_of(result) == PACE_SLOWER || log(result->ratio) > whole_loss / 2;
}

bool find_culprits(const struct search *search, struct race_result *whole,
                   struct stretch *culprits) {
  const struct stretch all = {0, search->count};
  struct stretch group = *culprits = all;
  double loss = log(whole->ratio);
  struct race_result result;
  if (search->count == 1)
    return true;
  // Noise alone would lead to some output too, so it gets a race of its own.
  if (!narrow(search, loss, culprits, &group) ||
      !search->race(search->context, *culprits, 0, &result))
    return false;
  if (bears_out(&result, loss))
    return true;
  // Either many outputs lose a little each, or none does.
  if (!search->race(search->context, all, 0, &result))
    return false;
  *culprits = group;
  if (!bears_out(&result, loss)) {
    *culprits = (struct stretch){0};
    *whole = result;
  }
  return true;
}
