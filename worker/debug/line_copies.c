// Line rows for the copies. Old code keeps its rows, since it may still run.
//
// Which rows are statements matters as much as their lines. For a breakpoint on a line, gdb takes
// in each scope only the statement with the lowest address, which would be in the old code, or even
// inside the jump that overwrote its entry. So no row of that line and scope stays a statement if
// it lies below the copy of the row that gdb takes in the input.
// In an inlined instance that lacks that copy, the line has no statement at all: the call stops
// there after it has gone on in the callee's copy.
#include "worker/debug/annex.h"
#include "worker/debug/line_view.h"

enum {
  // More than a jump and the nops that align what follows it.
  LONGEST_REMOVED_CODE = 24,
};

// What is known of one row of the input.
struct row_facts {
  uint64_t copy; // The lowest address of its own copies, or zero.
  // Where gdb puts the breakpoint for its line and scope. Below that copy it is no statement.
  const struct row_facts *leader;
  uint32_t scope;      // The innermost, by index. Zero is the unit itself.
  uint32_t shown;      // The row that gdb shows at its address, or NO_INDEX.
  bool is_below_entry; // Of its function, as in gcc's cold parts.
};

struct copied_row {
  uint64_t address;
  uint32_t source; // The input's row.
  enum {
    ROLE_SAME,     // At the copy of the source's instruction.
    ROLE_CHANGED,  // The same, if the copy has other bytes.
    ROLE_REPEATED, // On inserted code, or further on in code that is no longer in one piece.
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

// The rows of one sequence, without the one that ends it.
struct sequence {
  uint64_t address;
  size_t first;
  size_t end;
};

struct line_copier {
  struct unit *unit;
  const struct instance *instance; // If the rows are for that, and not for the copies.
  VECTOR(struct sequence) sequences;
  line_row_vector rows;
  uint32_t last_file;
  struct row_facts *facts;
  VECTOR(struct copied_row) copies;
  size_t first; // Of the present sequence.
  size_t end;
};

static void add_copy(struct line_copier *copier, uint64_t address, size_t source, unsigned role) {
  vector_push(copier->unit->arena, &copier->copies,
              (struct copied_row){address, (uint32_t)source, role});
  struct row_facts *facts = &copier->facts[source];
  if (role != ROLE_REPEATED && role != ROLE_END && !facts->copy)
    facts->copy = address;
}

static size_t first_row_from(const struct line_copier *copier, uint64_t address) {
  return copier->first + lower_bound(copier->rows.items + copier->first,
                                     copier->end - copier->first, sizeof(struct line_row), address);
}

static void copy_rows(struct line_copier *copier, const struct stand_in *stand_in) {
  const struct line_row *rows = copier->rows.items;
  size_t in_force = first_row_from(copier, stand_in->original + 1) - 1;
  if (!stand_in->is_instruction || stand_in->follows_guess ||
      rows[in_force].address < stand_in->original)
    add_copy(copier, stand_in->address, in_force, ROLE_REPEATED);
  if (!stand_in->is_instruction)
    return;
  uint64_t end = stand_in->original + (stand_in->is_copy ? stand_in->size : 1);
  for (size_t i = first_row_from(copier, stand_in->original + stand_in->follows_guess);
       i < copier->end && rows[i].address < end; i++)
    add_copy(copier, stand_in->address + (rows[i].address - stand_in->original), i,
             stand_in->is_copy ? ROLE_SAME : ROLE_CHANGED);
}

// Statements often sit on the nops before a loop, or on a jump that now falls through.
static void adopt_orphans(struct line_copier *copier, const struct stand_in *before,
                          const struct stand_in *next) {
  const struct translation *translation = copier->unit->translation;
  uint64_t end = before->original + (before->is_copy ? before->size : 1);
  for (size_t i = first_row_from(copier, end); i < copier->end; i++) {
    uint64_t address = copier->rows.items[i].address;
    struct range onward = {address, address + LONGEST_REMOVED_CODE};
    bool is_passed = address < next->original && next->original - end <= LONGEST_REMOVED_CODE;
    bool is_next = before->is_copy && address == end && translation_first(translation, onward);
    if (!(is_passed || is_next) || translation_first(translation, (struct range){end, address + 1}))
      return;
    if (copier->rows.items[i].is_stop)
      add_copy(copier, next->address, i, ROLE_ORPHAN);
  }
}

static void end_copied_sequence(struct line_copier *copier, const struct stand_in *last) {
  add_copy(copier, last->address + last->size, copier->end, ROLE_END);
}

static void view_sequence(struct line_copier *copier) {
  struct line_row *rows = copier->rows.items;
  struct line_view view = {0};
  uint32_t shown = NO_INDEX;
  for (size_t i = copier->first; rows[i].address < rows[copier->end].address;) {
    size_t end = i + 1;
    while (rows[end].address == rows[i].address)
      end++;
    size_t index = line_view_advance(&view, rows + i, end - i);
    if (index != NO_INDEX)
      shown = (uint32_t)(i + index);
    for (; i < end; i++)
      copier->facts[i].shown = shown;
  }
}

static void note_call_line(struct line_copier *copier, uint64_t call) {
  struct unit *unit = copier->unit;
  size_t in_force = first_row_from(copier, call + 1) - 1;
  uint32_t shown = copier->facts[in_force].shown;
  vector_push(unit->lasting, &unit->call_lines,
              {call, copier->rows.items[shown == NO_INDEX ? in_force : shown]});
}

static void copy_sequence(struct line_copier *copier, const struct translation *translation) {
  struct unit *unit = copier->unit;
  const struct line_row *rows = copier->rows.items;
  struct range range = {rows[copier->first].address, rows[copier->end].address};
  translation_find(translation, range, unit->arena, &unit->stand_ins);
  const struct stand_in *before = NULL;
  vector_each (stand_in, &unit->stand_ins) {
    if (stand_in->is_in_instance) {
      note_call_line(copier, stand_in->original);
      continue;
    }
    bool follows = before && before->address + before->size == stand_in->address;
    if (before && !follows)
      end_copied_sequence(copier, before);
    bool after_instruction = follows && before->is_instruction;
    // One instruction may have become several runs.
    if (!after_instruction || before->is_copy || stand_in->is_copy ||
        before->original != stand_in->original) {
      if (after_instruction && !copier->instance)
        adopt_orphans(copier, before, stand_in);
      copy_rows(copier, stand_in);
    }
    before = stand_in;
  }
  if (before)
    end_copied_sequence(copier, before);
}

static void take_sequence(struct line_copier *copier) {
  const struct line_row *rows = copier->rows.items;
  for (size_t i = copier->first; i < copier->end; i++)
    if (rows[i].address > rows[i + 1].address)
      return;
  view_sequence(copier);
  copy_sequence(copier, copier->unit->translation);
  if (rows[copier->first].address < rows[copier->end].address)
    vector_push(copier->unit->arena, &copier->sequences,
                {rows[copier->first].address, copier->first, copier->end});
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
  for (uint32_t index = 1; index < scopes->count; index++) {
    struct scope *scope = &scopes->items[index];
    bool is_function = dwarf_tag(&scope->entry) == DW_TAG_subprogram;
    vector_each (range, &scope->ranges) {
      keyed_row_vector inside;
      vector_slice(&inside, statements, range->start, range->end);
      vector_each (statement, &inside) {
        struct row_facts *facts = &copier->facts[statement->index];
        facts->scope = index;
        facts->is_below_entry |= is_function && statement->key < scope->ranges.items[0].start;
      }
    }
  }
}

static bool is_in_copied_code(const struct line_copier *copier, const struct line_row *row) {
  return translation_touches(copier->unit->translation, (struct range){row->address, row->address});
}

// `statements` are those of one line and scope, by address. gdb cannot stop below a function's
// entry, so a statement that is there in the input is the last choice.
static void choose_leader(struct line_copier *copier, const struct keyed_row *statements,
                          size_t count) {
  struct row_facts *leader = NULL;
  for (size_t i = 0; i < count && (!leader || leader->is_below_entry); i++) {
    const struct line_row *row = &copier->rows.items[statements[i].index];
    struct row_facts *facts = &copier->facts[statements[i].index];
    if (row->is_stop && (facts->copy || !is_in_copied_code(copier, row)) &&
        (!leader || !facts->is_below_entry))
      leader = facts;
  }
  for (size_t i = 0; i < count; i++)
    copier->facts[statements[i].index].leader = leader;
}

static bool may_be_statement(const struct line_copier *copier, size_t source, uint64_t address) {
  const struct row_facts *leader = copier->facts[source].leader;
  return leader && leader->copy ? address >= leader->copy : !copier->instance;
}

static void find_leaders(struct line_copier *copier) {
  const struct line_row *rows = copier->rows.items;
  keyed_row_vector statements = statements_by_address(copier);
  find_scopes(copier, &statements);
  vector_each (statement, &statements) {
    statement->key = (uint64_t)rows[statement->index].file << 32 | rows[statement->index].line;
  }
  vector_sort(&statements);
  vector_each (statement, &statements) {
    statement->key = copier->facts[statement->index].scope;
  }
  vector_sort(&statements);
  for (size_t i = 0, count; i < statements.count; i += count) {
    const struct keyed_row *first = &statements.items[i];
    // Rows outside every function, as in assembly, are not known to belong together.
    for (count = 1; i + count < statements.count && first->key && first[count].key == first->key &&
                    same_line(&rows[first->index], &rows[first[count].index]);)
      count++;
    choose_leader(copier, first, count);
  }
}

static struct line_row row_of_copy(const struct line_copier *copier,
                                   const struct copied_row *copy) {
  struct line_row row = copier->rows.items[copy->source];
  row.address = copy->address;
  row.is_statement &=
      copy->role != ROLE_REPEATED && may_be_statement(copier, copy->source, copy->address);
  row.is_stop &= row.is_statement;
  if (copy->role == ROLE_REPEATED)
    row.ends_prologue = row.begins_epilogue = false;
  return row;
}

// gdb shows a statement rather than any other row at its address. So if the line to show is no
// statement here, only those stay that a breakpoint depends on.
static void keep_line_visible(const struct line_copier *copier, const struct copied_row *copies,
                              line_row_vector *group, const struct line_row *shown) {
  vector_each (row, group) {
    if (row->is_stop && same_line(row, shown))
      return;
  }
  for (size_t i = 0; i < group->count; i++) {
    struct line_row *row = &group->items[i];
    const struct row_facts *facts = &copier->facts[copies[i].source];
    if (row->is_stop && (copies[i].role == ROLE_ORPHAN || facts->leader != facts))
      row->is_statement = row->is_stop = false;
  }
}

// Where a breakpoint's statement hides the line to show, that line returns with the next
// instruction, so that it is right for a call further on. A row inside an instruction could draw a
// breakpoint there, so the size must be certain.
static void resume_line(const struct line_copier *copier, const struct copied_row *copy,
                        struct line_writer *writer, const struct line_row *shown) {
  if (copy->role != ROLE_SAME || same_line(&writer->view.shown, shown))
    return;
  uint64_t next = copy->address + preparation_size(copier->unit->translation->image,
                                                   copier->rows.items[copy->source].address);
  if (next == copy->address || next >= copy[1].address)
    return;
  struct line_row row =
      row_of_copy(copier, &(struct copied_row){next, copy->source, ROLE_REPEATED});
  line_writer_add(writer, &(line_row_vector){&row, 1, 0}, shown);
}

static void append_copies(const struct line_copier *copier, line_row_vector *rows) {
  struct line_writer writer = {
      .arena = copier->unit->arena, .rows = rows, .last_file = copier->last_file};
  line_row_vector group = {0};
  vector_each (copy, &copier->copies) {
    if (copy->role == ROLE_END) {
      line_writer_end_sequence(&writer, copy->address);
      continue;
    }
    vector_push(writer.arena, &group, row_of_copy(copier, copy));
    if (copy[1].address == copy->address && copy[1].role != ROLE_END)
      continue;
    uint32_t index = copier->facts[copy->source].shown;
    struct line_row shown = index == NO_INDEX ? (struct line_row){0} : copier->rows.items[index];
    keep_line_visible(copier, copy + 1 - group.count, &group, &shown);
    line_writer_add(&writer, &group, &shown);
    resume_line(copier, copy, &writer, &shown);
    group.count = 0;
  }
}

// A statement that stayed in a copied function would be below its entry, and gdb would move the
// breakpoint there.
static line_row_vector all_rows(const struct line_copier *copier) {
  line_row_vector rows = {0};
  vector_reserve(copier->unit->arena, &rows, copier->rows.count + copier->copies.count);
  for (size_t i = 0; i < copier->rows.count; i++) {
    struct line_row row = copier->rows.items[i];
    bool is_copied = is_in_copied_code(copier, &row);
    row.is_statement &= !is_copied && may_be_statement(copier, i, row.address);
    row.ends_prologue &= !is_copied;
    rows.items[rows.count++] = row;
  }
  append_copies(copier, &rows);
  return rows;
}

instance_vector instances_of_unit(const struct unit *unit) {
  instance_vector instances;
  vector_slice(&instances, &unit->translation->instances, unit->offset, unit->offset + unit->size);
  return instances;
}

static void copy_for_instance(struct line_copier *copier, struct instance *instance) {
  const struct sequence *sequence = vector_floor(&copier->sequences, instance->callee.start);
  if (!sequence)
    return;
  vector_each (copy, &copier->copies)
    copier->facts[copy->source].copy = 0;
  copier->copies.count = 0;
  copier->instance = instance;
  copier->first = sequence->first;
  copier->end = sequence->end;
  copy_sequence(copier, &instance->translation);
  line_row_vector rows = {0};
  append_copies(copier, &rows);
  vector_each (row, &rows)
    row->ends_prologue = row->begins_epilogue = false; // They would be taken for the caller's.
  vector_append(copier->unit->lasting, &instance->rows, rows.items, rows.count);
}

bool lines_update(struct unit *unit, uint64_t offset) {
  struct line_program program;
  if (!line_program_read(unit->sections, offset, unit->arena, &program, unit->error))
    return false;
  struct line_copier copier = {
      .unit = unit,
      .rows = program.rows,
      .last_file = program.last_file,
      .facts = arena_new_array(unit->arena, struct row_facts, program.rows.count)};
  for (; copier.end < copier.rows.count; copier.end++) {
    if (!copier.rows.items[copier.end].ends_sequence)
      continue;
    take_sequence(&copier);
    copier.first = copier.end + 1;
  }
  find_leaders(&copier);
  program.rows = all_rows(&copier);
  vector_sort(&copier.sequences);
  instance_vector instances = instances_of_unit(unit);
  vector_each (instance, &instances)
    copy_for_instance(&copier, instance);
  if (instances.count || unit->annexed.count)
    annex_take_lines(unit, &program);
  if (!unit->shares_lines)
    unit->old_rows = program.code;
  line_program_write(&program, &unit->added[DWARF_LINE]);
  return true;
}
