#include "worker/debug/line_view.h"

enum {
  // Keeps the time linear however many rows share an address. Compilers write dozens at most.
  MOST_ROWS_BACK = 1024,
};

static void enter_row(struct line_view *view, const struct line_row *row) {
  if (!view->has_previous || !same_line(&view->previous, row) || row->detour)
    view->has_discriminator = false;
  view->has_discriminator |= row->discriminator != 0;
  if (row->detour)
    view->closing_file = row->detour;
  else if (!view->has_previous)
    view->closing_file = row->file;
  else if (row->file != view->previous.file)
    view->closing_file = view->previous.file;
  view->previous = *row;
  view->has_previous = true;
}

// Leaves `is_stop` set in every row that gdb keeps, statement or not.
static void take_row(struct line_view *view, struct line_row *rows, size_t index,
                     bool follows_statement) {
  struct line_row *row = &rows[index];
  enter_row(view, row);
  bool changes_file = row->file != view->closing_file;
  row->is_stop = false;
  if (!row->line || (changes_file && follows_statement && !row->is_statement))
    return;
  for (size_t i = index; changes_file && i-- && index - i <= MOST_ROWS_BACK;)
    rows[i].is_stop &= rows[i].file != view->closing_file;
  // A line that has had a discriminator counts once, however many rows follow.
  row->is_stop = changes_file || row->line != view->line || !view->has_discriminator;
  view->closing_file = row->file;
  view->line = row->line;
}

size_t line_view_advance(struct line_view *view, struct line_row *rows, size_t count) {
  bool has_statement = false;
  for (size_t i = 0; i < count; i++) {
    take_row(view, rows, i, has_statement);
    has_statement |= rows[i].is_statement;
  }
  size_t shown = NO_INDEX; // The last statement, or else the last row.
  for (size_t i = 0; i < count; i++) {
    if (rows[i].is_stop && (shown == NO_INDEX || rows[i].is_statement || !rows[shown].is_statement))
      shown = i;
    rows[i].is_stop &= rows[i].is_statement;
  }
  if (shown != NO_INDEX)
    view->shown = rows[shown];
  return shown;
}

void line_writer_end_sequence(struct line_writer *writer, uint64_t address) {
  if (!writer->view.has_previous)
    return;
  const struct line_row *last = &writer->view.previous;
  vector_push(writer->arena, writer->rows,
              (struct line_row){.address = address,
                                .file = last->file,
                                .line = last->line,
                                .names_file = last->names_file,
                                .ends_sequence = true});
  writer->view = (struct line_view){0};
}

// Appends nothing if gdb would take the rows otherwise than they are meant.
static bool add_unchanged(struct line_writer *writer, const line_row_vector *group,
                          const struct line_row *shown) {
  size_t first = writer->rows->count;
  vector_append(writer->arena, writer->rows, group->items, group->count);
  struct line_row *added = writer->rows->items + first;
  struct line_view view = writer->view;
  line_view_advance(&view, added, group->count);
  bool fits = same_line(&view.shown, shown);
  bool names_file = writer->view.previous.names_file;
  for (size_t i = 0; i < group->count; i++) {
    fits &= added[i].is_stop == group->items[i].is_stop && added[i].names_file >= names_file;
    names_file = added[i].names_file;
  }
  if (fits)
    writer->view = view;
  else
    writer->rows->count = first;
  return fits;
}

static void add_plain(struct line_writer *writer, struct line_row row, const struct line_row *last,
                      bool is_statement) {
  row.address = last->address;
  row.names_file = last->names_file;
  row.discriminator = 0;
  row.is_statement = is_statement;
  vector_push(writer->arena, writer->rows, row);
}

// After a statement, gdb ignores a row that is none and changes the file. A statement of line zero
// counts for that alone, and so does a change of file that is taken back at once.
static void hide_row(struct line_writer *writer, struct line_row *row) {
  uint32_t file = vector_last(writer->rows)->file;
  add_plain(writer, (struct line_row){.file = file}, row, true);
  if (row->file == file && row->names_file && writer->last_file > 1)
    row->detour = file == writer->last_file ? 1 : writer->last_file;
}

static void add_rebuilt(struct line_writer *writer, const line_row_vector *group,
                        const struct line_row *shown) {
  struct line_row last = *vector_last(group);
  line_writer_end_sequence(writer, last.address);
  size_t first = writer->rows->count;
  // Stops in other files would not survive the change to the one that is shown.
  for (int is_shown = 0; is_shown <= 1; is_shown++)
    vector_each (row, group) {
      if (row->is_stop && row->file == shown->file && same_line(row, shown) == is_shown)
        add_plain(writer, *row, &last, true);
    }
  last.is_statement = false;
  if (writer->rows->count == first && shown->line && !same_line(shown, &last)) {
    add_plain(writer, (struct line_row){.file = shown->file, .line = shown->line}, &last, false);
    if (last.line)
      hide_row(writer, &last);
  }
  vector_push(writer->arena, writer->rows, last);
  line_view_advance(&writer->view, writer->rows->items + first, writer->rows->count - first);
}

void line_writer_add(struct line_writer *writer, const line_row_vector *group,
                     const struct line_row *shown) {
  if (!add_unchanged(writer, group, shown))
    add_rebuilt(writer, group, shown);
}
