#include "coordinator/text/suggest.h"

#include <ctype.h>
#include <string.h>

#include "common/base/numbers.h"

enum {
  LONGEST_WORD = 40,
  SHORTEST_PREFIX = 3,
};

static bool same_letter(char a, char b) {
  return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Insertions, deletions, replacements and swaps of neighbours each count one.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
  size_t table[LONGEST_WORD + 1][LONGEST_WORD + 1];
  for (size_t i = 0; i <= a_length; i++) {
    for (size_t j = 0; j <= b_length; j++) {
      size_t best = i + j;
      if (i && j)
        best = min_u64(min_u64(table[i - 1][j], table[i][j - 1]) + 1,
                       table[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
      if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
        best = min_u64(best, table[i - 2][j - 2] + 1);
      table[i][j] = best;
    }
  }
  return table[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *known) {
  size_t given_length = strlen(suggestion->given);
  size_t known_length = strlen(known);
  if (given_length > LONGEST_WORD || known_length > LONGEST_WORD)
    return;
  size_t distance = edit_distance(suggestion->given, given_length, known, known_length);
  size_t shorter = min_u64(given_length, known_length);
  bool near = distance <= (known_length + 2) / 3 ||
              (shorter >= SHORTEST_PREFIX && !strncasecmp(suggestion->given, known, shorter));
  if (near && (!suggestion->nearest || distance < suggestion->distance)) {
    suggestion->nearest = known;
    suggestion->distance = distance;
  }
}
