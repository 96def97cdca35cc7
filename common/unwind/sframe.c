#include "common/unwind/sframe.h"

#include "common/base/cursor.h"

enum {
  MAGIC = 0xdee2,
  NEWEST_VERSION = 3,
  CONVENTIONS_SIZE = 3,

  // The header's flags.
  IS_SORTED = 1,
  KEEPS_FRAME_POINTER = 2,
  COUNTS_FROM_FIELD = 4, // Functions' addresses do; otherwise they count from the section.
  KNOWN_FLAGS = IS_SORTED | KEEPS_FRAME_POINTER | COUNTS_FROM_FIELD,

  // Sizes are given as powers of two.
  LARGEST_POWER = 2,
  // A function's info, and its second info.
  OFFSET_POWER = 0x0f,
  REPEATS = 0x10,
  IS_FLEXIBLE = 1,
  // A row's info.
  BASE_IS_STACK_POINTER = 1,
  COUNT_SHIFT = 1,
  MOST_WORDS = 0x0f,
  POWER_SHIFT = 5,
  POWER_MASK = 3,
  // A flexible row has a control word for each value, and after it an offset unless it is zero.
  CONTROL_HAS_REGISTER = 1,
  CONTROL_REGISTER_SHIFT = 3,
  SHORTEST_ROW = 2,
};

static const struct layout {
  uint8_t entry_size; // In the index.
  uint8_t address_size;
  bool has_preface; // The number of a function's rows, and its infos, lie just before those rows.
} layouts[NEWEST_VERSION + 1] = {[1] = {17, 4, false}, [2] = {20, 4, false}, [3] = {16, 8, true}};

static unsigned word_count(uint8_t info) {
  return info >> COUNT_SHIFT & MOST_WORDS;
}

static unsigned word_power(uint8_t info) {
  return info >> POWER_SHIFT & POWER_MASK;
}

struct parser {
  struct sframe *table;
  uint64_t address;
  struct arena *arena;
  struct cursor index;
  struct bytes rows;
  size_t row_allowance; // Functions that claim the same rows must not multiply the work.
};

static void read_rows(struct parser *parser, struct cursor *cursor, size_t count, unsigned power,
                      sframe_row_vector *rows) {
  cursor->failed |= power > LARGEST_POWER || count > parser->row_allowance;
  if (cursor->failed)
    return;
  parser->row_allowance -= count;
  vector_reserve(parser->arena, rows, count);
  while (rows->count < count && !cursor->failed) {
    struct sframe_row row = {.offset = (uint32_t)cursor_integer(cursor, (size_t)1 << power)};
    row.info = cursor_u8(cursor);
    row.words = cursor_bytes(cursor, word_count(row.info) << word_power(row.info));
    cursor->failed |= word_power(row.info) > LARGEST_POWER ||
                      (rows->count && row.offset < vector_last(rows)->offset);
    rows->items[rows->count++] = row;
  }
}

static bool read_function(struct parser *parser, struct error *error) {
  struct sframe *table = parser->table;
  const struct layout *layout = &layouts[table->version];
  struct cursor entry = cursor_take(&parser->index, layout->entry_size);
  struct sframe_function function = {
      .address = parser->address + (table->flags & COUNTS_FROM_FIELD ? entry.offset : 0)};
  function.address += layout->address_size == sizeof(uint64_t)
                          ? cursor_u64(&entry)
                          : (uint64_t)(int32_t)cursor_u32(&entry);
  function.size = cursor_u32(&entry);
  struct cursor rows = cursor_over(parser->rows, "the table of rows");
  cursor_seek(&rows, cursor_u32(&entry));
  struct cursor *details = layout->has_preface ? &rows : &entry;
  size_t count = layout->has_preface ? cursor_u16(details) : cursor_u32(details);
  uint8_t info = cursor_u8(details);
  function.info = info & (uint8_t)~OFFSET_POWER;
  function.second_info = layout->has_preface ? cursor_u8(details) : 0;
  function.repetition = table->version > 1 ? cursor_u8(details) : 0;
  if (function.second_info > IS_FLEXIBLE)
    return fail(error, "it has a function of the unknown kind %u", function.second_info);
  read_rows(parser, &rows, count, info & OFFSET_POWER, &function.rows);
  vector_push(parser->arena, &table->functions, function);
  return cursor_check(&entry, error) && cursor_check(&rows, error);
}

// Linkers that do not know the format put the tables of their inputs end to end.
static bool has_second_table(struct cursor *section, uint8_t version) {
  while (cursor_left(section) && !section->data[section->offset])
    cursor_u8(section);
  return cursor_u16(section) == MAGIC && cursor_u8(section) == version;
}

static bool read_preamble(struct cursor *section, struct sframe *table, struct error *error) {
  if (cursor_u16(section) != MAGIC)
    return fail(error, "it does not start with SFrame's mark");
  table->version = cursor_u8(section);
  table->flags = cursor_u8(section);
  if (!table->version || table->version > NEWEST_VERSION)
    return fail(error, "it has the unknown version %u", table->version);
  return !(table->flags & ~KNOWN_FLAGS) ||
         fail(error, "it has the unknown flags %#x", table->flags);
}

bool sframe_parse(struct bytes bytes, uint64_t address, struct arena *arena, struct sframe *table,
                  struct error *error) {
  *table = (struct sframe){0};
  struct cursor section = cursor_over(bytes, SFRAME_SECTION);
  if (!read_preamble(&section, table, error))
    return false;
  table->conventions = cursor_bytes(&section, CONVENTIONS_SIZE);
  uint8_t extra_size = cursor_u8(&section);
  uint64_t function_count = cursor_u32(&section);
  cursor_u32(&section); // The number of all rows.
  uint32_t rows_size = cursor_u32(&section);
  uint32_t index_offset = cursor_u32(&section);
  uint32_t rows_offset = cursor_u32(&section);
  table->extra_header = cursor_bytes(&section, extra_size);

  struct parser parser = {table, address, arena, .row_allowance = rows_size / SHORTEST_ROW};
  size_t body = section.offset;
  cursor_seek(&section, body + index_offset);
  parser.index = cursor_take(&section, function_count * layouts[table->version].entry_size);
  cursor_seek(&section, body + rows_offset);
  parser.rows = cursor_bytes(&section, rows_size);
  if (!cursor_check(&section, error))
    return false;
  // Theirs are unsorted too, and unless the flag says so, readers misplace the functions.
  if (has_second_table(&section, table->version) ||
      !(table->flags & (IS_SORTED | COUNTS_FROM_FIELD)))
    return fail(error, "its linker has not merged the tables of the object files");
  while (cursor_left(&parser.index))
    if (!read_function(&parser, error))
      return false;
  vector_sort(&table->functions);
  return true;
}

struct writer {
  const struct sframe *table;
  uint64_t address;
  struct buffer *out;
  struct buffer rows;
  uint64_t row_count;
  bool fits;
};

static void put_unsigned(struct writer *writer, struct buffer *out, uint64_t value, size_t size) {
  writer->fits &= !(value >> 8 * size);
  buffer_integer(out, value, size);
}

// Assemblers go by the function's size too.
static unsigned offset_power(const struct sframe_function *function) {
  uint64_t most =
      max_u64(function->size, function->rows.count ? vector_last(&function->rows)->offset : 0);
  return most > UINT16_MAX ? 2 : most > UINT8_MAX;
}

static void write_function(struct writer *writer, const struct sframe_function *function) {
  const struct sframe *table = writer->table;
  const struct layout *layout = &layouts[table->version];
  struct buffer *out = writer->out;
  size_t end = out->size + layout->entry_size;
  uint64_t distance =
      function->address - writer->address - (table->flags & COUNTS_FROM_FIELD ? out->size : 0);
  writer->fits &= layout->address_size == sizeof(uint64_t) || fits_signed((int64_t)distance, 32);
  buffer_integer(out, distance, layout->address_size);
  buffer_integer(out, function->size, sizeof(uint32_t));
  put_unsigned(writer, out, writer->rows.size, sizeof(uint32_t));

  struct buffer *details = layout->has_preface ? &writer->rows : out;
  unsigned power = offset_power(function);
  put_unsigned(writer, details, function->rows.count,
               layout->has_preface ? sizeof(uint16_t) : sizeof(uint32_t));
  buffer_integer(details, function->info | power, 1);
  if (layout->has_preface)
    buffer_integer(details, function->second_info, 1);
  if (table->version > 1)
    buffer_integer(details, function->repetition, 1);
  while (out->size < end)
    buffer_integer(out, 0, 1);

  vector_each (row, &function->rows) {
    buffer_integer(&writer->rows, row->offset, (size_t)1 << power);
    buffer_integer(&writer->rows, row->info, 1);
    buffer_append(&writer->rows, row->words.data, row->words.size);
  }
  writer->row_count += function->rows.count;
}

bool sframe_write(const struct sframe *table, uint64_t address, struct buffer *out,
                  struct error *error) {
  struct writer writer = {table, address, out, {.arena = out->arena}, .fits = true};
  buffer_integer(out, MAGIC, sizeof(uint16_t));
  buffer_integer(out, table->version, 1);
  buffer_integer(out, table->flags | IS_SORTED, 1);
  buffer_append(out, table->conventions.data, table->conventions.size);
  buffer_integer(out, table->extra_header.size, 1);
  buffer_integer(out, table->functions.count, sizeof(uint32_t));
  size_t totals = out->size;
  buffer_integer(out, 0, 2 * sizeof(uint32_t));
  buffer_integer(out, 0, sizeof(uint32_t)); // The index comes first, and then the rows.
  put_unsigned(&writer, out, table->functions.count * layouts[table->version].entry_size,
               sizeof(uint32_t));
  buffer_append(out, table->extra_header.data, table->extra_header.size);
  vector_each (function, &table->functions)
    write_function(&writer, function);
  store_le(out->data + totals, writer.row_count, sizeof(uint32_t));
  store_le(out->data + totals + sizeof(uint32_t), writer.rows.size, sizeof(uint32_t));
  buffer_append(out, writer.rows.data, writer.rows.size);
  return (writer.fits && out->size <= UINT32_MAX) ||
         fail(error, "code lies too far from it, or has too many rows");
}

bool sframe_repeats(const struct sframe_function *function) {
  return function->info & REPEATS;
}

bool sframe_rows_equal(const struct sframe_row *a, const struct sframe_row *b) {
  return a->info == b->info && bytes_equal(a->words, b->words);
}

// A row's words, widened. Control words are unsigned, but readers may take them for signed.
struct words {
  int64_t values[MOST_WORDS];
  unsigned count;
};

static void shift_flexible(struct words *words, unsigned bits, uint32_t number, int32_t bytes) {
  for (unsigned i = 0; i + 1 < words->count; i++) {
    uint64_t control = (uint64_t)words->values[i] & ((UINT64_C(1) << bits) - 1);
    if (!control)
      continue;
    words->values[i++] = (int64_t)control;
    if (control & CONTROL_HAS_REGISTER && control >> CONTROL_REGISTER_SHIFT == number)
      words->values[i] += bytes;
  }
}

struct sframe_row sframe_row_after_push(const struct sframe_function *function,
                                        struct sframe_row row, uint32_t number, int32_t bytes,
                                        struct arena *arena) {
  bool is_flexible = function->second_info == IS_FLEXIBLE;
  struct words words = {.count = word_count(row.info)};
  if (!bytes || !words.count || !(is_flexible || row.info & BASE_IS_STACK_POINTER))
    return row;
  unsigned power = word_power(row.info);
  for (unsigned i = 0; i < words.count; i++)
    words.values[i] =
        sign_extend(load_le(row.words.data + (i << power), (size_t)1 << power), 8U << power);
  if (is_flexible)
    shift_flexible(&words, 8U << power, number, bytes);
  else
    words.values[0] += bytes;
  for (unsigned i = 0; i < words.count; i++)
    while (power < LARGEST_POWER && !fits_signed(words.values[i], 8U << power))
      power++;
  struct buffer out = {.arena = arena};
  for (unsigned i = 0; i < words.count; i++)
    buffer_integer(&out, (uint64_t)words.values[i], (size_t)1 << power);
  row.info = (uint8_t)((row.info & ~(unsigned)(POWER_MASK << POWER_SHIFT)) | power << POWER_SHIFT);
  row.words = buffer_bytes(&out);
  return row;
}
