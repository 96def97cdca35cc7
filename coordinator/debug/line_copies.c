// Line rows for the copies. Old code keeps its rows, since it may still run.
//
// Which rows are statements matters as much as their lines. For a breakpoint on a line, gdb takes
// in each scope only the statement with the lowest address, which would be in the old code, or even
// inside the jump that overwrote its entry. So no row of that line and scope stays a statement if
// it lies below the copy of the row that gdb takes in the input.
#include <assert.h>

#include "coordinator/debug/line_program.h"
#include "coordinator/debug/unit.h"

enum {
  // More than a jump and the nops that align what follows it.
  LONGEST_REMOVED_CODE = 24,
};

// What is known of one row of the input.
struct row_facts {
  uint64_t copy;  // The lowest address of its own copies, or zero.
  uint64_t floor; // Below this address it is not a statement.
  uint32_t scope; // The innermost, by index. Zero is the unit itself.
};

struct copied_row {
  uint64_t address;
  uint32_t source; // The input's row.
  enum {
    ROLE_SAME,     // At the copy of the source's instruction.
    ROLE_REPEATED, // Further on in the source's code, which is no longer in one piece.
    ROLE_INSERTED, // On code that the input does not have.
    ROLE_ORPHAN,   // Where control goes on from an instruction that was removed.
    ROLE_END,
  } role;
};

// A row's index behind a key to sort by.
struct keyed_row {
  uint64_t key;
  uint32_t index;
};
typedef VECTOR(struct keyed_row) keyed_row_vector;

struct line_copier {
  struct unit *unit;
  line_row_vector rows;
  struct row_facts *facts;
  VECTOR(struct copied_row) copies;
  size_t first; // The rows of the present sequence, without the one that ends it.
  size_t end;
};

static void add_copy(struct line_copier *copier, uint64_t address, size_t source, unsigned role) {
  vector_push(copier->unit->arena, &copier->copies,
              (struct copied_row){address, (uint32_t)source, role});
  struct row_facts *facts = &copier->facts[source];
  if ((role == ROLE_SAME || role == ROLE_ORPHAN) && !facts->copy)
    facts->copy = address;
}

static size_t first_row_from(const struct line_copier *copier, uint64_t address) {
  return copier->first + lower_bound(copier->rows.items + copier->first,
                                     copier->end - copier->first, sizeof(struct line_row), address);
}

static bool same_line(const struct line_row *a, const struct line_row *b) {
  return a->file == b->file && a->line == b->line;
}

// Of several rows at one address, addr2line reports the last and gdb the last statement.
static void repeat_rows(struct line_copier *copier, uint64_t address, size_t last) {
  const struct line_row *rows = copier->rows.items;
  size_t shown = last;
  while (!rows[shown].is_statement && shown > copier->first &&
         rows[shown - 1].address == rows[last].address)
    shown--;
  bool differs = rows[shown].is_statement && !same_line(&rows[shown], &rows[last]);
  if (differs)
    add_copy(copier, address, shown, ROLE_REPEATED);
  add_copy(copier, address, last, ROLE_INSERTED);
}

static void copy_rows(struct line_copier *copier, const struct stretch *stretch) {
  const struct line_row *rows = copier->rows.items;
  size_t in_force = first_row_from(copier, stretch->original + 1) - 1;
  if (!stretch->is_instruction) {
    add_copy(copier, stretch->address, in_force, ROLE_INSERTED);
    return;
  }
  if (rows[in_force].address < stretch->original)
    repeat_rows(copier, stretch->address, in_force);
  uint64_t end = stretch->original + (stretch->is_copy ? stretch->size : 1);
  for (size_t i = first_row_from(copier, stretch->original);
       i < copier->end && rows[i].address < end; i++)
    add_copy(copier, stretch->address + (rows[i].address - stretch->original), i, ROLE_SAME);
}

// Statements often sit on the nops before a loop, or on a jump that now falls through.
static void adopt_orphans(struct line_copier *copier, const struct stretch *before,
                          const struct stretch *next) {
  const struct translation *translation = copier->unit->translation;
  uint64_t end = before->original + (before->is_copy ? before->size : 1);
  for (size_t i = first_row_from(copier, end); i < copier->end; i++) {
    uint64_t address = copier->rows.items[i].address;
    struct range onward = {address, address + LONGEST_REMOVED_CODE};
    bool is_passed = address < next->original && next->original - end <= LONGEST_REMOVED_CODE;
    bool is_next = before->is_copy && address == end && translation_first(translation, onward);
    if (!(is_passed || is_next) || translation_first(translation, (struct range){end, address + 1}))
      return;
    if (copier->rows.items[i].is_statement)
      add_copy(copier, next->address, i, ROLE_ORPHAN);
  }
}

static void end_copied_sequence(struct line_copier *copier, const struct stretch *last) {
  assert(copier->copies.items);
  add_copy(copier, last->address + last->size, vector_last(&copier->copies)->source, ROLE_END);
}

static void copy_sequence(struct line_copier *copier) {
  struct unit *unit = copier->unit;
  const struct line_row *rows = copier->rows.items;
  for (size_t i = copier->first; i < copier->end; i++)
    if (rows[i].address > rows[i + 1].address)
      return;
  struct range range = {rows[copier->first].address, rows[copier->end].address};
  translation_find(unit->translation, range, unit->arena, &unit->stretches);
  const struct stretch *before = NULL;
  vector_each (stretch, &unit->stretches) {
    bool follows = before && before->address + before->size == stretch->address;
    if (before && !follows)
      end_copied_sequence(copier, before);
    bool after_instruction = follows && before->is_instruction;
    // One instruction may have become several runs.
    if (!after_instruction || before->is_copy || stretch->is_copy ||
        before->original != stretch->original) {
      if (after_instruction)
        adopt_orphans(copier, before, stretch);
      copy_rows(copier, stretch);
    }
    before = stretch;
  }
  if (before)
    end_copied_sequence(copier, before);
}

static keyed_row_vector statements_by_address(const struct line_copier *copier) {
  keyed_row_vector statements = {0};
  for (uint32_t i = 0; i < copier->rows.count; i++) {
    const struct line_row *row = &copier->rows.items[i];
    if (row->is_statement && !row->ends_sequence)
      vector_push(copier->unit->arena, &statements, (struct keyed_row){row->address, i});
  }
  vector_sort(&statements);
  return statements;
}

static void find_scopes(struct line_copier *copier, const keyed_row_vector *statements) {
  const scope_vector *scopes = &copier->unit->scopes;
  for (uint32_t scope = 1; scope < scopes->count; scope++)
    vector_each (range, &scopes->items[scope].ranges) {
      keyed_row_vector inside;
      vector_slice(&inside, statements, range->start, range->end);
      vector_each (statement, &inside) {
        copier->facts[statement->index].scope = scope;
      }
    }
}

static void find_floors(struct line_copier *copier) {
  keyed_row_vector statements = statements_by_address(copier);
  find_scopes(copier, &statements);
  vector_each (statement, &statements) {
    const struct line_row *row = &copier->rows.items[statement->index];
    statement->key = (uint64_t)row->file << 32 | row->line;
  }
  vector_sort(&statements);
  vector_each (statement, &statements) {
    statement->key = copier->facts[statement->index].scope;
  }
  vector_sort(&statements);
  const struct keyed_row *leader = NULL;
  vector_each (statement, &statements) {
    // Rows outside every function, as in assembly, are not known to belong together.
    if (!leader || !statement->key || leader->key != statement->key ||
        !same_line(&copier->rows.items[leader->index], &copier->rows.items[statement->index]))
      leader = statement;
    copier->facts[statement->index].floor = copier->facts[leader->index].copy;
  }
}

static struct line_row row_of_copy(const struct line_copier *copier,
                                   const struct copied_row *copy) {
  struct line_row row = copier->rows.items[copy->source];
  row.address = copy->address;
  row.is_statement &= copy->role != ROLE_INSERTED && copy->role != ROLE_END &&
                      copy->address >= copier->facts[copy->source].floor;
  if (copy->role != ROLE_SAME && copy->role != ROLE_ORPHAN)
    row.ends_prologue = row.begins_epilogue = false;
  row.ends_sequence = copy->role == ROLE_END;
  return row;
}

// gdb would report an orphan's line for the code at its address, unless a statement follows it.
static bool is_misleading(const struct line_copier *copier, const struct copied_row *orphan) {
  const struct copied_row *last = orphan;
  for (const struct copied_row *copy = orphan + 1; copy->address == orphan->address; copy++) {
    if (copy->role != ROLE_ORPHAN && row_of_copy(copier, copy).is_statement)
      return false;
    last = copy;
  }
  return !same_line(&copier->rows.items[orphan->source], &copier->rows.items[last->source]);
}

static line_row_vector all_rows(const struct line_copier *copier) {
  line_row_vector rows = {0};
  vector_reserve(copier->unit->arena, &rows, copier->rows.count + copier->copies.count);
  for (size_t i = 0; i < copier->rows.count; i++) {
    struct line_row row = copier->rows.items[i];
    row.is_statement &= !copier->facts[i].copy && row.address >= copier->facts[i].floor;
    row.ends_prologue &= !copier->facts[i].copy;
    rows.items[rows.count++] = row;
  }
  vector_each (copy, &copier->copies) {
    if (copy->role != ROLE_ORPHAN || !is_misleading(copier, copy))
      rows.items[rows.count++] = row_of_copy(copier, copy);
  }
  return rows;
}

bool lines_update(struct unit *unit, uint64_t offset, bool is_shared) {
  struct cursor cursor = dwarf_cursor(unit->sections, DWARF_LINE, offset);
  struct line_program program;
  if (!line_program_read(&cursor, unit->arena, &program, unit->error))
    return false;
  struct line_copier copier = {
      .unit = unit,
      .rows = program.rows,
      .facts = arena_new_array(unit->arena, struct row_facts, program.rows.count)};
  for (; copier.end < copier.rows.count; copier.end++) {
    if (!copier.rows.items[copier.end].ends_sequence)
      continue;
    copy_sequence(&copier);
    copier.first = copier.end + 1;
  }
  find_floors(&copier);
  program.rows = all_rows(&copier);
  struct buffer *out = &unit->sections->new[DWARF_LINE];
  // Type units and macros still read the old header. The old rows become operations that do
  // nothing, and compress to nothing.
  if (!is_shared)
    memset(out->data + (program.code.data - cursor.data), DW_LNS_set_basic_block,
           program.code.size);
  line_program_write(&program, out);
  return true;
}
