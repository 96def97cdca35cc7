#include "coordinator/manifest/version_suffix.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "common/base/numbers.h"

#define DIGITS "0123456789"
#define OWN_NAME "bfarm"

// Outside numbers a tilde comes first, then the end, then letters, then all else.
static int rank_of(unsigned char character) {
  if (character == '~')
    return -1;
  if (!character || isdigit(character))
    return 0;
  return isalpha(character) ? character : character + UCHAR_MAX;
}

// By turns a stretch without digits, and a number.
int compare_debian_revisions(const char *a, const char *b) {
  while (*a || *b) {
    for (; rank_of((unsigned char)*a) || rank_of((unsigned char)*b); a++, b++)
      if (*a != *b)
        return rank_of((unsigned char)*a) - rank_of((unsigned char)*b);
    a += strspn(a, "0");
    b += strspn(b, "0");
    size_t length = strspn(a, DIGITS);
    if (length != strspn(b, DIGITS))
      return length < strspn(b, DIGITS) ? -1 : 1;
    if (strncmp(a, b, length) != 0)
      return strncmp(a, b, length);
    a += length;
    b += length;
  }
  return 0;
}

bool version_suffix_check(const char *suffix, struct error *error) {
  for (const char *next = suffix; *next; next++)
    if (!isalnum((unsigned char)*next) && !strchr(".+~", *next))
      return fail(error, "use only letters, digits and . + ~");
  // The worst case is a version that does not end in a number, to which zeros add nothing.
  return compare_debian_revisions(suffix, "") > 0 ||
         fail(error,
              "with \"%s\", a package would not sort above its original, and apt would replace it; "
              "use one such as \"" DEFAULT_VERSION_SUFFIX "\"",
              suffix);
}

// An RPM's release gets a caret and the suffix. To RPM before 4.15 that is a dot, and a number
// after it competes with those of updates. Each such suffix hides Debian's updates too.
static const char *hidden_rpm_update(const char *suffix, struct arena *arena) {
  return isdigit((unsigned char)suffix[strspn(suffix, ".+")])
             ? arena_format(arena, ", and yum may not replace 1.amzn2^%s by 1.amzn2.0.1", suffix)
             : "";
}

const char *version_suffix_warning(const char *suffix, struct arena *arena) {
  static const char *const updates[] = {"1+deb12u1", "1ubuntu0.1", "1+b1", "1build1", "1.1", "2"};
  const char *revision = version_with_suffix("1", suffix, arena);
  for (size_t i = 0; i < COUNT_OF(updates); i++)
    if (compare_debian_revisions(revision, updates[i]) >= 0)
      return arena_format(arena,
                          "\"version_suffix\" can hide an update: apt would not replace 1.0-%s by "
                          "1.0-%s%s; \"" DEFAULT_VERSION_SUFFIX "\" sorts below such updates",
                          revision, updates[i], hidden_rpm_update(suffix, arena));
  return NULL;
}

// Joined to a word, ours would lengthen it: "1.0+dfsgbfarm1" sorts above "1.0+dfsg1".
const char *version_with_suffix(const char *version, const char *suffix, struct arena *arena) {
  bool ends_in_word = *version && !isdigit((unsigned char)version[strlen(version) - 1]);
  bool is_own = !strncmp(suffix, OWN_NAME, strlen(OWN_NAME));
  return arena_format(arena, "%s%s%s", version, ends_in_word && is_own ? "0" : "", suffix);
}
