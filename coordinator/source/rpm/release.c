#include "coordinator/source/rpm/release.h"

#include <inttypes.h>
#include <rpm/rpmds.h>
#include <rpm/rpmlib.h>

#include "common/elf/versions.h"
#include "coordinator/manifest/version_suffix.h"
#include "coordinator/source/rpm/reader.h"

static const char *version_and_release(Header header, struct arena *arena) {
  return arena_format(arena, "%s-%s", headerGetString(header, RPMTAG_VERSION),
                      headerGetString(header, RPMTAG_RELEASE));
}

const char *release_full_version(Header header, struct arena *arena) {
  const char *version = version_and_release(header, arena);
  if (!headerIsEntry(header, RPMTAG_EPOCH))
    return version;
  return arena_format(arena, "%" PRIu64 ":%s", headerGetNumber(header, RPMTAG_EPOCH), version);
}

// A caret sorts above the end of a release, and below all else that may follow it. RPM before 4.15
// takes it for a dot, after which letters still sort below the numbers that updates add.
const char *release_with_suffix(const char *release, const char *suffix, struct arena *arena) {
  return arena_format(arena, "%s^%s", release, suffix);
}

static const char *without_epoch(const char *version) {
  const char *rest = version + strspn(version, "0123456789");
  return *rest == ':' ? rest + 1 : version;
}

// Whatever was provided at the old release is provided at both, so that other packages' demands for
// exactly one of them hold. New rows go last, since files refer to rows by their numbers.
static bool provide_both(Header original, Header header, const char *suffix, struct arena *arena,
                         struct error *error) {
  text_vector names = tag_texts(original, RPMTAG_PROVIDENAME, arena);
  text_vector versions = tag_texts(original, RPMTAG_PROVIDEVERSION, arena);
  address_vector flags = tag_numbers(original, RPMTAG_PROVIDEFLAGS, arena);
  if (versions.count != names.count || flags.count != names.count)
    return fail(error, DAMAGED "its list of what it provides is malformed");
  const char *own = version_and_release(original, arena);
  bool provides_itself = false;
  for (size_t i = 0, count = names.count; i < count; i++) {
    if (strcmp(without_epoch(versions.items[i]), own) != 0)
      continue;
    provides_itself |= !strcmp(names.items[i], headerGetString(original, RPMTAG_NAME));
    vector_push(arena, &names, names.items[i]);
    vector_push(arena, &versions, release_with_suffix(versions.items[i], suffix, arena));
    vector_push(arena, &flags, flags.items[i]);
  }
  // Only rpmbuild is sure to spell that out, and dnf infers it from the release.
  for (int is_new = 0; !provides_itself && is_new <= 1; is_new++) {
    vector_push(arena, &names, headerGetString(original, RPMTAG_NAME));
    vector_push(arena, &versions, release_full_version(is_new ? header : original, arena));
    vector_push(arena, &flags, RPMSENSE_EQUAL);
  }
  tag_set_texts(header, RPMTAG_PROVIDENAME, &names);
  tag_set_texts(header, RPMTAG_PROVIDEVERSION, &versions);
  tag_set_numbers(header, RPMTAG_PROVIDEFLAGS, RPM_INT32_TYPE, &flags);
  return true;
}

bool release_raise(Header original, Header header, const char *suffix, struct arena *arena,
                   struct error *error) {
  const char *release = headerGetString(original, RPMTAG_RELEASE);
  if (rpmvercmp(arena_format(arena, "%s.%s", release, suffix), release) <= 0)
    return fail(error,
                "with the \"version_suffix\" \"%s\", it would not sort above its original for "
                "every release of rpm; use one such as \"" DEFAULT_VERSION_SUFFIX "\"",
                suffix);
  tag_set_text(header, RPMTAG_RELEASE, release_with_suffix(release, suffix, arena));
  return provide_both(original, header, suffix, arena, error);
}

bool release_require_relr(Header original, Header header, struct arena *arena,
                          struct error *error) {
  static const char needed[] = GLIBC_SONAME "(" RELR_VERSION ")(64bit)";
  text_vector names = tag_texts(original, RPMTAG_REQUIRENAME, arena);
  text_vector versions = tag_texts(original, RPMTAG_REQUIREVERSION, arena);
  address_vector flags = tag_numbers(original, RPMTAG_REQUIREFLAGS, arena);
  if (versions.count != names.count || flags.count != names.count)
    return fail(error, DAMAGED "its list of what it requires is malformed");
  vector_each (name, &names)
    if (!strcmp(*name, needed))
      return true;
  vector_push(arena, &names, needed);
  vector_push(arena, &versions, "");
  vector_push(arena, &flags, RPMSENSE_FIND_REQUIRES);
  tag_set_texts(header, RPMTAG_REQUIRENAME, &names);
  tag_set_texts(header, RPMTAG_REQUIREVERSION, &versions);
  tag_set_numbers(header, RPMTAG_REQUIREFLAGS, RPM_INT32_TYPE, &flags);
  return true;
}
