#include "coordinator/trial/kept.h"

#include <fnmatch.h>
#include <unistd.h>

#include "coordinator/files/folder.h"
#include "coordinator/files/path.h"
#include "coordinator/store/ownership/deed.h"

enum {
  STAMP_VERSION = 2,
  SIZE_LIMIT = INT32_MAX,
};

struct stamp {
  uint32_t version;
  struct digest key;
  used_path_vector reads;
};
RECORD_TYPE(stamp, UNSIGNED_FIELD(stamp, version), PLAIN_FIELD(stamp, key),
            RECORDS_FIELD(stamp, reads, used_path_type));

struct kept_training kept_training_of(const struct site *site, const char *suffix,
                                      struct arena *arena) {
  const char *stem = arena_format(arena, "trained%s", suffix);
  return (struct kept_training){arena_format(arena, "%s/%s.profile", site->folder, stem),
                                arena_format(arena, "%s/%s.stamp", site->folder, stem),
                                arena_format(arena, "%s.profile", stem)};
}

// Shells, logins and schedulers set these anew each time. One counts only if a command names it.
static bool is_incidental(const char *variable, const text_vector *commands, struct arena *arena) {
  static const char *const patterns[] = {
      "_",       "PWD",           "OLDPWD",         "SHLVL",     "TERM",     "TMUX*",
      "SSH_*",   "SUDO_*",        "XDG_SESSION_*",  "SLURM*",    "SRUN_*",   "SYSTEMD_*",
      "*_WATCH", "INVOCATION_ID", "JOURNAL_STREAM", "TRIGGER_*", "MAKEFLAGS"};
  const char *name = arena_format(arena, "%.*s", (int)strcspn(variable, "="), variable);
  vector_each (command, commands)
    if (strstr(*command, arena_format(arena, "$%s", name)) ||
        strstr(*command, arena_format(arena, "${%s", name)))
      return !strcmp(name, "PWD"); // bfarm sets it.
  for (size_t i = 0; i < COUNT_OF(patterns); i++)
    if (!fnmatch(patterns[i], name, 0))
      return true;
  return false;
}

void add_circumstances(struct buffer *key, const struct lineup *lineup,
                       const text_vector *commands) {
  buffer_text(key, lineup->manifest->folder);
  buffer_text(key, lineup->manifest->root);
  buffer_text(key, lineup->setting.root);
  buffer_uleb(key, lineup->setting.variables.count);
  vector_each (variable, &lineup->setting.variables)
    buffer_text(key, *variable);
  buffer_uleb(key, geteuid());
  buffer_uleb(key, commands->count);
  vector_each (command, commands)
    buffer_text(key, *command);
  text_vector variables = {0};
  for (char **variable = environ; !lineup->setting.guest && *variable; variable++)
    if (!is_incidental(*variable, commands, key->arena))
      vector_push(key->arena, &variables, *variable);
  texts_sort(&variables);
  vector_each (variable, &variables)
    buffer_text(key, *variable);
}

// Of the profile itself, and of all that the commands get other than by reading files.
static bool make_key(const struct lineup *lineup, const char *profile, struct digest *digest,
                     struct error *error) {
  const struct manifest *manifest = lineup->manifest;
  if (!file_digest_at(profile, digest, error))
    return fail_within(error, "%s", profile);
  struct arena arena = {0};
  struct buffer key = {.arena = &arena};
  buffer_append(&key, digest, sizeof *digest);
  add_circumstances(&key, lineup, &manifest->train);
  vector_each (candidate, &lineup->candidates)
    if (candidate_is_rewritten(*candidate) && (*candidate)->installed.count)
      buffer_append(&key, &(*candidate)->variant->key, sizeof(struct digest));
  *digest = digest_of(buffer_bytes(&key));
  arena_release(&arena);
  return true;
}

static bool read_stamp(const struct kept_training *kept, struct arena *arena, struct stamp *stamp) {
  struct bytes packed;
  struct error ignored;
  return file_read(arena, kept->stamp, SIZE_LIMIT, &packed, &ignored) &&
         record_unpack(&stamp_type, packed, arena, stamp, &ignored) &&
         stamp->version == STAMP_VERSION;
}

bool kept_training_applies(const struct lineup *lineup, const struct kept_training *kept) {
  struct arena arena = {0};
  struct stamp stamp;
  struct digest key;
  struct error ignored;
  bool is_same = !access(path_join(&arena, lineup->manifest->state, kept->copy), F_OK) &&
                 read_stamp(kept, &arena, &stamp) &&
                 make_key(lineup, kept->profile, &key, &ignored) && digest_equal(key, stamp.key);
  const struct used_path *changed = is_same ? first_changed(&stamp.reads, lineup) : NULL;
  if (changed && changed->path)
    say(lineup->workshop->messenger, SEVERITY_DETAIL, "training again, as %s has changed",
        changed->path);
  arena_release(&arena);
  return is_same && !changed;
}

const char *kept_training_change(const struct kept_training *kept, const struct lineup *lineup,
                                 struct arena *arena) {
  struct stamp stamp;
  used_path_vector reads = {0};
  if (!read_stamp(kept, arena, &stamp))
    return NULL;
  vector_each (used, &stamp.reads)
    if (!(used->uses & USED_LAYER))
      vector_push(arena, &reads, *used);
  const struct used_path *changed = first_changed(&reads, lineup);
  return changed ? changed->path : NULL;
}

bool kept_training_stamp(const struct lineup *lineup, const struct kept_training *kept,
                         const struct reads *reads, struct error *error) {
  if (reads->doubt) {
    say(lineup->workshop->messenger, SEVERITY_DETAIL, "this training will not be used again: %s",
        reads->doubt);
    return true;
  }
  struct stamp stamp = {STAMP_VERSION, .reads = reads->paths};
  if (!make_key(lineup, kept->profile, &stamp.key, error))
    return false;
  struct arena arena = {0};
  struct buffer packed = {.arena = &arena};
  record_pack(&stamp_type, &stamp, &packed);
  bool written = file_replace(kept->stamp, buffer_bytes(&packed), error);
  arena_release(&arena);
  return written;
}

bool kept_training_copy(const struct lineup *lineup, const struct kept_training *kept,
                        struct error *error) {
  const char *state = lineup->manifest->state;
  struct arena arena = {0};
  struct bytes profile;
  struct digest present;
  bool done = file_read(&arena, kept->profile, SIZE_LIMIT, &profile, error) ||
              fail_within(error, "%s", kept->profile);
  if (done && !(file_digest_at(path_join(&arena, state, kept->copy), &present, error) &&
                digest_equal(present, digest_of(profile))))
    done = deed_replace(state, kept->copy, profile, error);
  arena_release(&arena);
  return done;
}
