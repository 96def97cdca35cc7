#include "coordinator/source/rpm/dnf.h"

#include <rpm/rpmds.h>
#include <rpm/rpmlib.h>

#include "coordinator/source/rpm/reader.h"
#include "coordinator/source/rpm/release.h"

// The lists have their digests in their names, so last night's can lie beside tonight's.
static const char index_script[] =
    "createrepo_c --quiet --no-database --general-compress-type gz --outputdir . \"$PACKAGES\"\n"
    "if [ -f \"$PREVIOUS/repodata/repomd.xml\" ]; then\n"
    "  sed -n 's/.*href=\"\\(repodata[^\"]*\\)\".*/\\1/p' \"$PREVIOUS/repodata/repomd.xml\" |\n"
    "    while read -r list; do\n"
    "      [ -f \"$list\" ] || [ ! -f \"$PREVIOUS/$list\" ] || cp \"$PREVIOUS/$list\" \"$list\"\n"
    "    done\n"
    "fi\n"
    "if [ \"$SIGNED\" ]; then\n"
    "  sign --detach-sign --armor <repodata/repomd.xml >repodata/repomd.xml.asc\n"
    "fi\n";

// A version without a release stands for all its releases.
static int compare_versions(const char *a, const char *b) {
  struct arena arena = {0};
  struct version_parts left = split_version(a, &arena);
  struct version_parts right = split_version(b, &arena);
  int order = (left.epoch > right.epoch) - (left.epoch < right.epoch);
  order = order ? order : rpmvercmp(left.upstream, right.upstream);
  if (!order && *left.revision && *right.revision)
    order = rpmvercmp(left.revision, right.revision);
  arena_release(&arena);
  return order;
}

// One kind of a package's relations to others.
struct relations {
  rpmTagVal names;
  rpmTagVal versions;
  rpmTagVal flags;
  bool must_match; // The holder replaces the other package, and clashes with one that it misses.
};

static void add_ceilings(struct rpm_reader *reader, const struct relations *kind,
                         struct arena *arena, struct package_facts *facts) {
  text_vector names = tag_texts(reader->header, kind->names, &reader->arena);
  text_vector versions = tag_texts(reader->header, kind->versions, &reader->arena);
  address_vector flags = tag_numbers(reader->header, kind->flags, &reader->arena);
  for (size_t i = 0; i < names.count && i < versions.count && i < flags.count; i++) {
    bool has_later = flags.items[i] & RPMSENSE_GREATER;
    bool has_equal = flags.items[i] & RPMSENSE_EQUAL;
    if (!*versions.items[i] || has_later == kind->must_match)
      continue;
    // "libfoo(x86-64)" is provided by libfoo.
    vector_push(arena, &facts->ceilings,
                {arena_format(arena, "%.*s", (int)strcspn(names.items[i], "("), names.items[i]),
                 facts->name, arena_text(arena, versions.items[i]),
                 .allows_version = has_equal == kind->must_match});
  }
}

// Requires needs no look: an output goes on providing all that it did at its old release.
static void take_facts(struct rpm_reader *reader, struct arena *arena,
                       struct package_facts *facts) {
  static const struct relations kinds[] = {
      {RPMTAG_CONFLICTNAME, RPMTAG_CONFLICTVERSION, RPMTAG_CONFLICTFLAGS, false},
      {RPMTAG_OBSOLETENAME, RPMTAG_OBSOLETEVERSION, RPMTAG_OBSOLETEFLAGS, true}};
  const char *architecture = headerGetString(reader->header, RPMTAG_ARCH);
  const char *source = headerGetString(reader->header, RPMTAG_SOURCERPM);
  *facts = (struct package_facts){
      .name = arena_text(arena, headerGetString(reader->header, RPMTAG_NAME)),
      .architecture = strcmp(architecture, "noarch") ? arena_text(arena, architecture) : NULL,
      .version = release_full_version(reader->header, arena)};
  facts->source = source ? arena_text(arena, source) : facts->name;
  // Only these are ever installed together, and nothing in a package says whether it has a twin.
  if (!strcmp(architecture, "x86_64") || !strcmp(architecture, "i686"))
    facts->twinship = MAY_HAVE_TWINS;
  for (size_t i = 0; i < COUNT_OF(kinds); i++)
    add_ceilings(reader, &kinds[i], arena, facts);
}

static bool describe(const char *package, struct arena *arena, struct package_facts *facts,
                     struct error *error) {
  struct rpm_reader reader;
  bool is_open = rpm_open(&reader, package, error);
  if (is_open)
    take_facts(&reader, arena, facts);
  rpm_close(&reader);
  return is_open;
}

const struct package_manager dnf_manager = {.name = "dnf",
                                            .describe = describe,
                                            .compare_versions = compare_versions,
                                            .index_script = index_script};
