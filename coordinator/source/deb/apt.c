#include "coordinator/source/deb/apt.h"

#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/manifest/version_suffix.h"
#include "coordinator/source/deb/control.h"
#include "coordinator/source/deb/reader.h"

#define BLANKS " \t\r\n"

enum {
  LARGEST_ARCHITECTURE_LIST = 4096,
  LARGEST_PARAGRAPH = 16 << 20,
};

// With Acquire-By-Hash, a client asks for the list that its Release file names, not the latest.
static const char index_script[] =
    "index() { apt-ftparchive -o APT::FTPArchive::MD5=0 -o APT::FTPArchive::SHA1=0 "
    "-o APT::FTPArchive::SHA512=0 \"$@\"; }\n"
    "(cd \"$PACKAGES\" && index packages .) >Packages\n"
    "gzip -nk Packages\n"
    "release=$(index -o APT::FTPArchive::Release::Origin=bfarm "
    "-o APT::FTPArchive::Release::Acquire-By-Hash=yes release .)\n"
    "printf '%s\\n' \"$release\" >Release\n"
    "mkdir -p by-hash/SHA256\n"
    "for list in Packages Packages.gz ${PREVIOUS:+\"$PREVIOUS\"/Packages*}; do\n"
    "  [ ! -f \"$list\" ] || cp \"$list\" \"by-hash/SHA256/$(sha256sum <\"$list\" | cut -c-64)\"\n"
    "done\n"
    "if [ \"$SIGNED\" ]; then\n"
    "  sign --clearsign <Release >InRelease\n"
    "  sign --detach-sign --armor <Release >Release.gpg\n"
    "fi\n";

static int compare_versions(const char *a, const char *b) {
  struct arena arena = {0};
  struct version_parts left = split_version(a, &arena);
  struct version_parts right = split_version(b, &arena);
  int order = (left.epoch > right.epoch) - (left.epoch < right.epoch);
  order = order ? order : compare_debian_revisions(left.upstream, right.upstream);
  order = order ? order : compare_debian_revisions(left.revision, right.revision);
  arena_release(&arena);
  return order;
}

// "libfoo:any (>> 1.0)". A lone ">" or "<" is the old way to write ">=" or "<=". A package that
// replaces another's files up to some version clashes with a later one.
static void add_ceiling(const char *relation, const char *holder, bool replaces,
                        struct arena *arena, ceiling_vector *ceilings) {
  const char *name = relation + strspn(relation, BLANKS);
  const char *sign = strchr(name, '(');
  sign = sign ? sign + 1 + strspn(sign + 1, BLANKS) : "";
  if (replaces ? *sign != '=' && (*sign != '<' || sign[1] == '<') : *sign != '>')
    return;
  const char *version = sign + strspn(sign, "<>=" BLANKS);
  vector_push(arena, ceilings,
              {arena_format(arena, "%.*s", (int)strcspn(name, ":(" BLANKS), name),
               arena_text(arena, holder),
               arena_format(arena, "%.*s", (int)strcspn(version, ")" BLANKS), version),
               .allows_version = replaces || sign[1] == '>'});
}

// Depends and the like need no look: an output goes on providing its old version.
static void add_ceilings(const char *paragraph, struct arena *arena, ceiling_vector *ceilings) {
  static const struct {
    const char *name;
    bool replaces;
  } fields[] = {{"Breaks", false}, {"Conflicts", false}, {"Replaces", true}};
  struct arena scratch = {0};
  for (size_t i = 0; i < COUNT_OF(fields); i++) {
    const char *value = control_field(paragraph, fields[i].name, &scratch);
    const char *holder = value ? control_field(paragraph, "Package", &scratch) : NULL;
    char *rest = holder ? arena_text(&scratch, value) : NULL;
    for (const char *relation; (relation = strsep(&rest, ","));)
      add_ceiling(relation, holder, fields[i].replaces, arena, ceilings);
  }
  arena_release(&scratch);
}

static bool read_control(struct deb_reader *reader, struct arena *arena, const char **control,
                         struct error *error) {
  for (struct archive_entry *entry; deb_next(reader, &entry, error);) {
    if (!entry)
      return fail(error, DAMAGED "it has no control file");
    if (deb_is_named(entry, "control"))
      return deb_read_text(reader, arena, control, error) &&
             (control_check(*control, arena, error) || fail_within(error, DAMAGED "control"));
  }
  return false;
}

static void take_facts(const char *control, struct arena *arena, struct package_facts *facts) {
  const char *architecture = control_field(control, "Architecture", arena);
  const char *multi_arch = control_field(control, "Multi-Arch", arena);
  const char *source = control_field(control, "Source", arena);
  *facts = (struct package_facts){
      .name = control_field(control, "Package", arena),
      .architecture = architecture && strcmp(architecture, "all") != 0 ? architecture : NULL,
      .version = control_field(control, "Version", arena)};
  facts->source =
      source ? arena_format(arena, "%.*s", (int)strcspn(source, "(" BLANKS), source) : facts->name;
  if (facts->architecture && multi_arch && !strcasecmp(multi_arch, "same"))
    facts->twinship = HAS_TWINS;
  add_ceilings(control, arena, &facts->ceilings);
}

static bool describe(const char *package, struct arena *arena, struct package_facts *facts,
                     struct error *error) {
  struct arena scratch = {0};
  struct deb_reader reader;
  const char *control = NULL;
  bool is_read = deb_open(&reader, package, error) && deb_open_tar(&reader, DEB_CONTROL, error) &&
                 read_control(&reader, &scratch, &control, error);
  if (is_read)
    take_facts(control, arena, facts);
  deb_close(&reader);
  arena_release(&scratch);
  return is_read;
}

// Takes the whole paragraphs off the start of `text`.
static void take_paragraphs(struct buffer *text, struct arena *arena, ceiling_vector *ceilings) {
  char *start = (char *)text->data;
  char *end = start + text->size;
  for (char *gap; (gap = memmem(start, (size_t)(end - start), "\n\n", 2)); start = gap + 2) {
    gap[1] = '\0';
    if (strstr(start, "\nBreaks:") || strstr(start, "\nConflicts:") || strstr(start, "\nReplaces:"))
      add_ceilings(start, arena, ceilings);
  }
  text->size = (size_t)(end - start);
  memmove(text->data, start, text->size);
}

// dpkg's status or one of apt's lists, which may be compressed. What cannot be read says nothing.
static void read_list(const char *path, struct arena *arena, ceiling_vector *ceilings) {
  struct arena scratch = {0};
  struct buffer text = {.arena = &scratch};
  struct archive *list = archive_read_new();
  struct archive_entry *entry = NULL;
  char room[PACKAGE_BLOCK_SIZE];
  bool is_open = list && archive_read_support_filter_all(list) >= ARCHIVE_WARN &&
                 !archive_read_support_format_raw(list) &&
                 !archive_read_open_filename(list, path, sizeof room) &&
                 !archive_read_next_header(list, &entry);
  for (la_ssize_t size; is_open && text.size < LARGEST_PARAGRAPH &&
                        (size = archive_read_data(list, room, sizeof room)) > 0;) {
    buffer_append(&text, room, (size_t)size);
    take_paragraphs(&text, arena, ceilings);
  }
  buffer_append(&text, "\n\n", 2);
  take_paragraphs(&text, arena, ceilings);
  archive_read_free(list);
  arena_release(&scratch);
}

// dpkg has this file only once a foreign architecture has been added.
static void read_architectures(const char *path, struct arena *arena, text_vector *architectures) {
  struct bytes text;
  struct error ignored;
  char *rest = file_read(arena, path, LARGEST_ARCHITECTURE_LIST, &text, &ignored)
                   ? arena_text(arena, (const char *)text.data)
                   : NULL;
  for (const char *name; (name = strsep(&rest, BLANKS));)
    if (*name)
      vector_push(arena, architectures, name);
}

static bool describe_system(const char *root, struct arena *arena, struct system_facts *facts) {
  const char *status = path_join(arena, root, "var/lib/dpkg/status");
  const char *lists = path_join(arena, root, "var/lib/apt/lists");
  text_vector names;
  if (access(status, F_OK))
    return false;
  read_architectures(path_join(arena, root, "var/lib/dpkg/arch"), arena, &facts->architectures);
  read_list(status, arena, &facts->ceilings);
  folder_list(arena, lists, &names);
  vector_each (name, &names)
    if (!fnmatch("*_Packages*", *name, 0))
      read_list(path_join(arena, lists, *name), arena, &facts->ceilings);
  return true;
}

const struct package_manager apt_manager = {"apt", describe, describe_system, compare_versions,
                                            index_script};
