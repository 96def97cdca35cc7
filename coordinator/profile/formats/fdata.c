// KIND NAME OFFSET KIND NAME OFFSET MISPREDICTIONS COUNT, or after a line `no_lbr [EVENT]`,
// KIND NAME OFFSET COUNT. Offsets are hexadecimal.
#include "coordinator/profile/formats/bolt.h"
#include "coordinator/profile/formats/bolt_names.h"
#include "coordinator/profile/formats/text.h"

enum place_kind {
  PLACE_UNKNOWN,
  PLACE_GLOBAL,
  PLACE_LOCAL,
  PLACE_FIRST_OF_MEMORY, // Records of loads: two places and a count.
  PLACE_LAST_OF_MEMORY = 5,
};

// What BOLT calls a function that it knows only from .eh_frame, before its address.
#define NAMELESS_PREFIX "__BOLT_FDE_FUNCat"

struct fdata_reader {
  struct recording *recording;
  struct arena scratch;
  struct buffer name;
  struct table indices; // By name: the index in the recording's symbols, plus one.
  bool has_samples;
};

static size_t symbol_index(struct fdata_reader *reader, struct bytes word) {
  struct recording *recording = reader->recording;
  reader->name.size = 0;
  for (size_t i = 0; i < word.size; i++) {
    i += word.data[i] == '\\' && i + 1 < word.size;
    buffer_integer(&reader->name, word.data[i], 1);
  }
  buffer_integer(&reader->name, 0, 1);
  const char *name = (const char *)reader->name.data;
  uint64_t *place = table_put(&reader->indices, table_key_of(buffer_bytes(&reader->name), 0));
  if (!*place) {
    vector_push(&recording->arena, &recording->symbols, arena_text(&recording->arena, name));
    *place = recording->symbols.count;
  }
  return *place - 1;
}

struct place {
  uint64_t kind;
  struct bytes name;
  uint64_t offset;
};

static bool take_place(struct bytes *line, struct place *place) {
  if (!word_to_number(take_word(line), 10, &place->kind) || place->kind > PLACE_LAST_OF_MEMORY)
    return false;
  place->name = take_word(line);
  return word_to_number(take_word(line), 16, &place->offset);
}

static uint64_t address_of(struct fdata_reader *reader, const struct place *place) {
  if (place->kind == PLACE_UNKNOWN || place->offset > UINT32_MAX)
    return 0;
  return symbolic_address(symbol_index(reader, place->name), (uint32_t)place->offset);
}

struct fdata_line {
  struct place from;
  struct place to;
  uint64_t count;
};

static bool parse_line(struct bytes line, bool has_samples, struct fdata_line *parsed) {
  if (!take_place(&line, &parsed->from))
    return false;
  bool of_memory = parsed->from.kind >= PLACE_FIRST_OF_MEMORY;
  if ((of_memory || !has_samples) && !take_place(&line, &parsed->to))
    return false;
  uint64_t mispredictions = 0;
  if (!of_memory && !has_samples && !word_to_number(take_word(&line), 10, &mispredictions))
    return false;
  return word_to_number(take_word(&line), 10, &parsed->count) && !take_word(&line).size;
}

static void add_line(struct fdata_reader *reader, const struct fdata_line *line) {
  struct recording *recording = reader->recording;
  if (line->from.kind >= PLACE_FIRST_OF_MEMORY || !line->count)
    return;
  struct count count = {.from = address_of(reader, &line->from), .count = line->count};
  if (reader->has_samples) {
    recording->samples = add_saturating(recording->samples, count.count);
    if (count.from)
      vector_push(&recording->arena, &recording->counts.samples, count);
    return;
  }
  count.to = address_of(reader, &line->to);
  recording->branches = add_saturating(recording->branches, count.count);
  if (count.from || count.to)
    vector_push(&recording->arena, &recording->counts.branches, count);
  // There are no ranges, so a call is all that tells of a function without branches.
  if (count.to && !line->to.offset && count.from >> SYMBOL_SHIFT != count.to >> SYMBOL_SHIFT)
    vector_push(&recording->arena, &recording->counts.ranges,
                (struct count){count.to, count.to, count.count});
}

static bool is_header(struct bytes line) {
  struct bytes word = take_word(&line);
  return word_is(word, "no_lbr") || word_is(word, "boltedcollection");
}

bool is_fdata(struct bytes text) {
  struct text_reader reader = text_open(text);
  struct bytes line;
  struct fdata_line parsed;
  return text_next_line(&reader, &line) && (is_header(line) || parse_line(line, false, &parsed));
}

bool fdata_read(struct bytes text, struct profile *profile, struct error *error) {
  struct fdata_reader reader = {.recording = recording_new(NULL, (struct bytes){0}, SPACE_SYMBOLS)};
  reader.name.arena = &reader.scratch;
  profile_add(profile, reader.recording);
  struct text_reader lines = text_open(text);
  bool sound = true;
  for (struct bytes line; sound && text_next_line(&lines, &line);) {
    struct fdata_line parsed;
    if (is_header(line))
      reader.has_samples |= word_is(take_word(&line), "no_lbr");
    else if ((sound = parse_line(line, reader.has_samples, &parsed)))
      add_line(&reader, &parsed);
  }
  table_free(&reader.indices);
  arena_release(&reader.scratch);
  profile->samples = reader.recording->plain_samples = reader.recording->samples;
  profile->branches = reader.recording->branches;
  return sound || fail(error, "line %zu is not `KIND NAME OFFSET %s`", lines.line_number,
                       reader.has_samples ? "COUNT" : "KIND NAME OFFSET MISPREDICTIONS COUNT");
}

static struct function_name look_up(const struct bolt_names *names, const char *text) {
  const struct function_name *found = bolt_name_find(names, text);
  if (found)
    return *found;
  struct function_name nameless = {.size = UINT32_MAX};
  size_t prefix = strlen(NAMELESS_PREFIX);
  if (strncmp(text, NAMELESS_PREFIX, prefix) != 0 ||
      !word_to_number(text_bytes(text + prefix), 16, &nameless.address))
    return (struct function_name){0};
  return nameless;
}

static uint64_t resolve_place(const void *context, uint64_t place) {
  const struct function_name *function =
      (const struct function_name *)context + (place >> SYMBOL_SHIFT) - 1;
  uint32_t offset = (uint32_t)place;
  return function->address && offset < max_u64(function->size, 1) ? function->address + offset : 0;
}

struct counts fdata_resolve(const struct recording *recording, const struct image *image,
                            struct arena *arena) {
  struct arena scratch = {0};
  struct bolt_names names = bolt_names_of(image, &scratch);
  struct function_name *functions =
      arena_new_array(&scratch, struct function_name, recording->symbols.count);
  for (size_t i = 0; i < recording->symbols.count; i++)
    functions[i] = look_up(&names, recording->symbols.items[i]);
  struct counts counts = counts_remap(recording->counts, resolve_place, functions, arena);
  arena_release(&scratch);
  return counts;
}
