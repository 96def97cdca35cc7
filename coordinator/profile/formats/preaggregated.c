// One record a line: `E event`, `S address n`, `B from to n mispredictions`, `F|f|r start end n`,
// or `T|R branch start end n [mispredictions]`. An address is `[BUILD-ID:]HEX`, and `X:HEX` lies
// outside the file.
#include "coordinator/profile/formats/bolt.h"
#include "coordinator/profile/formats/text.h"

#define MOST_PLACES 3
// The highest addresses stand for the missing parts of a trace.
#define FIRST_MARKER (UINT64_MAX - 15)
// Far more images than one recording has. Each costs a search here.
#define MOST_BUILDS 4096

struct place {
  struct bytes build_id; // In hexadecimal.
  uint64_t address;      // Zero for none.
};

struct record {
  uint8_t letter;
  struct place places[MOST_PLACES];
  uint64_t count;
};

static bool is_hexadecimal(struct bytes word) {
  uint64_t ignored = 0;
  for (size_t i = 0; i < word.size; i++)
    if (!word_to_number((struct bytes){word.data + i, 1}, 16, &ignored))
      return false;
  return word.size % 2 == 0;
}

static bool take_place(struct bytes *line, struct place *place) {
  struct bytes word = take_word(line);
  const uint8_t *colon = word.size ? memchr(word.data, ':', word.size) : NULL;
  if (colon) {
    place->build_id = (struct bytes){word.data, (size_t)(colon - word.data)};
    word = (struct bytes){colon + 1, word.size - place->build_id.size - 1};
  }
  bool is_marker = word.size == 2 && word.data[0] == '-';
  if (!is_marker && !word_to_number(word, 16, &place->address))
    return false;
  if (word_is(place->build_id, "X") || place->address >= FIRST_MARKER)
    *place = (struct place){0};
  return is_hexadecimal(place->build_id);
}

static size_t place_count(uint8_t letter) {
  static const uint8_t counts[UINT8_MAX + 1] = {
      ['S'] = 1, ['B'] = 2, ['F'] = 2, ['f'] = 2, ['r'] = 2, ['T'] = 3, ['R'] = 3};
  return counts[letter];
}

static bool parse_record(struct bytes line, struct record *record) {
  struct bytes word = take_word(&line);
  *record = (struct record){.letter = word.size == 1 ? word.data[0] : 0};
  if (record->letter == 'E')
    return take_word(&line).size && !take_word(&line).size;
  size_t places = place_count(record->letter);
  for (size_t i = 0; i < places; i++)
    if (!take_place(&line, &record->places[i]))
      return false;
  if (!places || !word_to_number(take_word(&line), 10, &record->count))
    return false;
  word = take_word(&line);
  uint64_t mispredictions = 0;
  if (record->letter == 'B' || (places == MOST_PLACES && word.size))
    return word_to_number(word, 10, &mispredictions) && !take_word(&line).size;
  return !word.size;
}

bool is_preaggregated(struct bytes text) {
  struct text_reader reader = text_open(text);
  struct bytes line;
  struct record record;
  return text_next_line(&reader, &line) && parse_record(line, &record);
}

bool is_bolt_yaml(struct bytes text) {
  struct text_reader reader = text_open(text);
  struct bytes line;
  if (!text_next_line(&reader, &line) || !word_is(take_word(&line), "---"))
    return false;
  return text_next_line(&reader, &line) && word_is(take_word(&line), "header:");
}

struct named_build {
  struct bytes build_id; // In hexadecimal.
  struct recording *recording;
};

struct preaggregated_reader {
  struct profile *profile;
  VECTOR(struct named_build) builds;
};

static struct recording *recording_of(struct preaggregated_reader *reader, struct bytes build_id) {
  vector_each (build, &reader->builds)
    if (bytes_equal(build->build_id, build_id))
      return build->recording;
  struct buffer id = {.arena = &reader->profile->arena};
  for (size_t i = 0; i < build_id.size; i += 2) {
    uint64_t byte = 0;
    word_to_number((struct bytes){build_id.data + i, 2}, 16, &byte);
    buffer_integer(&id, byte, 1);
  }
  struct recording *recording = recording_new(NULL, buffer_bytes(&id), SPACE_ADDRESSES);
  vector_push(&reader->profile->arena, &reader->builds, (struct named_build){build_id, recording});
  return recording;
}

static void add_sample(struct preaggregated_reader *reader, struct place at, uint64_t count) {
  reader->profile->samples = add_saturating(reader->profile->samples, count);
  if (!at.address)
    return;
  struct recording *recording = recording_of(reader, at.build_id);
  recording->plain_samples = recording->samples = add_saturating(recording->samples, count);
  vector_push(&recording->arena, &recording->counts.samples, (struct count){at.address, 0, count});
}

static void add_branch(struct preaggregated_reader *reader, struct place from, struct place to,
                       uint64_t count) {
  reader->profile->branches = add_saturating(reader->profile->branches, count);
  bool stays = from.address && bytes_equal(from.build_id, to.build_id);
  if (from.address) {
    struct recording *recording = recording_of(reader, from.build_id);
    recording->branches = add_saturating(recording->branches, count);
    vector_push(&recording->arena, &recording->counts.branches,
                (struct count){from.address, stays ? to.address : 0, count});
  }
  if (to.address && !stays) {
    struct recording *recording = recording_of(reader, to.build_id);
    vector_push(&recording->arena, &recording->counts.branches,
                (struct count){0, to.address, count});
  }
}

static void add_range(struct preaggregated_reader *reader, struct place start, struct place end,
                      uint64_t count) {
  if (!start.address || end.address < start.address || !bytes_equal(start.build_id, end.build_id))
    return;
  struct recording *recording = recording_of(reader, start.build_id);
  vector_push(&recording->arena, &recording->counts.ranges,
              (struct count){start.address, end.address, count});
}

static void add_record(struct preaggregated_reader *reader, const struct record *record) {
  const struct place *places = record->places;
  size_t count = record->count ? place_count(record->letter) : 0;
  if (count == 1)
    add_sample(reader, places[0], record->count);
  if (count == MOST_PLACES || (count && record->letter == 'B'))
    add_branch(reader, places[0], places[1], record->count);
  if (count > 1 && record->letter != 'B')
    add_range(reader, places[count - 2], places[count - 1], record->count);
}

bool preaggregated_read(struct bytes text, struct profile *profile, struct error *error) {
  struct preaggregated_reader reader = {.profile = profile};
  struct text_reader lines = text_open(text);
  bool sound = true;
  for (struct bytes line; sound && text_next_line(&lines, &line);) {
    struct record record;
    if (!parse_record(line, &record))
      sound = fail(error, "line %zu is not a pre-aggregated record (E, S, B, F, f, r, T or R)",
                   lines.line_number);
    else if (reader.builds.count > MOST_BUILDS)
      sound = fail(error, "it names more than %d build-ids", MOST_BUILDS);
    else
      add_record(&reader, &record);
  }
  vector_each (build, &reader.builds)
    profile_add(profile, build->recording);
  return sound;
}
