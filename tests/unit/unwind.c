// Unwind data: hand-made records for the rare forms, and round trips over system libraries of
// both architectures, with libdw as a second opinion.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <unistd.h>
#undef fail

#include "common/unwind/exceptions.h"
#include "common/unwind/operations.h"
#include "common/unwind/pointers.h"
#include "coordinator/image/link/eh_frame.h"

#define BYTES(...)                                                                                 \
  ((struct bytes){(const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})})

enum {
  CODE = 0x1000,
  CODE_SIZE = 0x20000,
  SECTION = 0x50000,
  ELSEWHERE = 0x7654320,
  RELATIVE = DW_EH_PE_pcrel | DW_EH_PE_sdata4,
};

struct fixture {
  struct arena arena;
  struct error error;
};

static int set_up(void **state) {
  *state = calloc(1, sizeof(struct fixture));
  return !*state;
}

static int tear_down(void **state) {
  arena_release(&((struct fixture *)*state)->arena);
  free(*state);
  return 0;
}

static void add_record(struct buffer *section, bool is_cie, struct bytes head, struct bytes rest) {
  buffer_integer(section, sizeof(uint32_t) + head.size + rest.size, sizeof(uint32_t));
  buffer_integer(section, is_cie ? 0 : section->size, sizeof(uint32_t));
  buffer_append(section, head.data, head.size);
  buffer_append(section, rest.data, rest.size);
}

static void add_fde(struct buffer *section, uint64_t address, uint32_t size, struct bytes program) {
  uint8_t head[9] = {0};
  assert_true(pointer_store(head, SECTION + section->size + 8, RELATIVE, address));
  store_le(head + 4, size, sizeof size);
  add_record(section, false, (struct bytes){head, sizeof head}, program);
}

// x86-64's usual CIE, with the letters that carry no data, and no terminator.
static struct buffer section_with(struct fixture *fixture, struct bytes program) {
  struct buffer section = {.arena = &fixture->arena};
  add_record(&section, true, BYTES(1, 'z', 'R', 'S', 'B', 'G', 0, 1, 0x78, 16, 1, RELATIVE),
             BYTES(DW_CFA_def_cfa, 7, 8, DW_CFA_offset | 16, 1));
  add_fde(&section, CODE, CODE_SIZE, program);
  return section;
}

static struct frames parse(struct fixture *fixture, const struct buffer *section,
                           uint64_t address) {
  struct frames frames;
  assert_true(
      frames_parse(buffer_bytes(section), address, &fixture->arena, &frames, &fixture->error));
  return frames;
}

static struct unwind_table table_of(struct fixture *fixture, const struct frames *frames,
                                    const struct fde *fde) {
  struct unwind_table table;
  assert_true(unwind_table_read(frames, fde, &fixture->arena, &table, &fixture->error));
  return table;
}

static void expect_rule(const struct unwind_state *state, uint32_t number, enum rule_kind kind,
                        int64_t operand) {
  const struct unwind_rule *rule = unwind_rule_for(state, number);
  assert_non_null(rule);
  assert_int_equal(rule->kind, kind);
  assert_int_equal(rule->operand, operand);
}

// Writes the rows, in a random order if `random` is given, and reads them back from a section.
static size_t round_trip(struct fixture *fixture, const struct frames *frames,
                         const struct fde *fde, uint64_t *random) {
  struct unwind_table table = table_of(fixture, frames, fde);
  const struct cie *cie = &frames->cies.items[fde->cie];
  unwind_row_vector rows = {0};
  vector_each (row, &table.rows) {
    const struct unwind_row *source =
        random ? &table.rows.items[next_random(random) % table.rows.count] : row;
    vector_push(&fixture->arena, &rows,
                (struct unwind_row){row->location - fde->address, source->state});
  }
  struct buffer programs = {.arena = &fixture->arena};
  buffer_append(&programs, cie->program.data, cie->program.size);
  assert_true(unwind_program_write(cie, table.initial, &rows, &programs));

  struct cie new_cie = *cie;
  new_cie.program.data = programs.data;
  struct frames copy = {.bytes = buffer_bytes(&programs), .cies = {&new_cie, 1, 0}};
  struct fde new_fde = {
      .address = CODE,
      .size = fde->size,
      .program = {programs.data + cie->program.size, programs.size - cie->program.size}};
  // Zig's unwinder would not get the CFA back from a remembered state.
  for (struct cursor rest = frames_program_cursor(&copy, new_fde.program); cursor_left(&rest);)
    assert_int_not_equal(operation_read(&rest, &copy, &new_cie).kind, OPERATION_RESTORE_STATE);
  struct unwind_table again = table_of(fixture, &copy, &new_fde);
  assert_true(again.rows.count <= rows.count);
  vector_each (row, &rows) {
    assert_true(unwind_states_equal(row->state, unwind_state_at(&again, CODE + row->location)));
  }
  return new_fde.program.size;
}

static void every_operation(void **state) {
  struct fixture *fixture = *state;
  // clang-format off
  struct buffer section = section_with(fixture, BYTES(
      DW_CFA_advance_loc | 1,
      DW_CFA_def_cfa_sf, 6, 0x7e, DW_CFA_offset_extended, 70, 2, DW_CFA_offset_extended_sf, 3, 0x7f,
      DW_CFA_GNU_negative_offset_extended, 4, 2, DW_CFA_val_offset, 5, 1,
      DW_CFA_val_offset_sf, 8, 0x7d, DW_CFA_register, 9, 2, DW_CFA_same_value, 10,
      DW_CFA_undefined, 16, DW_CFA_remember_state,
      DW_CFA_advance_loc1, 100,
      DW_CFA_def_cfa_offset_sf, 1, DW_CFA_restore_extended, 70, DW_CFA_restore | 16,
      DW_CFA_GNU_args_size, 32, DW_CFA_AARCH64_negate_ra_state,
      DW_CFA_advance_loc2, 0, 1,
      DW_CFA_def_cfa_expression, 3, DW_OP_breg7, 0x50 + 3, DW_OP_deref,
      DW_CFA_expression, 3, 3, DW_OP_bregx, 40, 0,
      DW_CFA_val_expression, 4, 2, DW_OP_const1u, DW_OP_breg16,
      DW_CFA_advance_loc4, 0, 0, 1, 0,
      DW_CFA_restore_state, DW_CFA_nop));
  // clang-format on
  struct frames frames = parse(fixture, &section, SECTION);
  assert_true(frames.cies.items->is_signal_frame);
  struct unwind_table table = table_of(fixture, &frames, frames.fdes.items);
  assert_int_equal(table.rows.count, 5);
  assert_true(unwind_states_equal(unwind_state_at(&table, CODE), table.initial));

  const struct unwind_state *saved = unwind_state_at(&table, CODE + 100);
  assert_int_equal(saved->cfa_register, 6);
  assert_int_equal(saved->cfa_offset, 16);
  expect_rule(saved, 70, RULE_OFFSET, -16);
  expect_rule(saved, 3, RULE_OFFSET, 8);
  expect_rule(saved, 4, RULE_OFFSET, 16);
  expect_rule(saved, 5, RULE_VALUE_OFFSET, -8);
  expect_rule(saved, 8, RULE_VALUE_OFFSET, 24);
  expect_rule(saved, 9, RULE_REGISTER, 2);
  expect_rule(saved, 10, RULE_SAME_VALUE, 0);
  expect_rule(saved, 16, RULE_UNDEFINED, 0);

  const struct unwind_state *restored = unwind_state_at(&table, CODE + 101);
  assert_int_equal(restored->cfa_offset, -8);
  assert_null(unwind_rule_for(restored, 70));
  expect_rule(restored, 16, RULE_OFFSET, -8);
  assert_true(restored->return_address_signed);

  const struct unwind_state *computed = unwind_state_at(&table, CODE + 101 + 0x100);
  assert_true(unwind_expressions_read(computed, 7));
  assert_true(unwind_expressions_read(computed, 40));
  assert_false(unwind_expressions_read(computed, 3));
  assert_false(unwind_expressions_read(computed, 16));

  const struct unwind_state *pushed = unwind_state_after_push(computed, 7, 128, &fixture->arena);
  assert_true(bytes_equal(pushed->cfa_expression, BYTES(DW_OP_breg7, 0xd3, 0, DW_OP_deref)));
  assert_true(
      unwind_states_equal(computed, unwind_state_after_push(pushed, 7, -128, &fixture->arena)));
  assert_int_equal(unwind_state_after_push(table.initial, 7, 8, &fixture->arena)->cfa_offset, 16);
  assert_int_equal(unwind_state_after_push(saved, 7, 8, &fixture->arena)->cfa_offset, 16);

  struct unwind_state expected = *saved;
  expected.arguments_size = 32;
  assert_true(unwind_states_equal(unwind_state_at(&table, CODE + 101 + 0x10100), &expected));

  round_trip(fixture, &frames, frames.fdes.items, NULL);
  for (uint64_t seed = 0, random = 0; seed < 200; seed++)
    round_trip(fixture, &frames, frames.fdes.items, &random);
}

static void bad_programs_fail(void **state) {
  struct fixture *fixture = *state;
  struct bytes programs[] = {BYTES(DW_CFA_restore_state), BYTES(DW_CFA_high_user),
                             BYTES(DW_CFA_def_cfa, 7), BYTES(DW_CFA_expression, 3, 9, 0)};
  for (size_t i = 0; i < COUNT_OF(programs); i++) {
    struct buffer section = section_with(fixture, programs[i]);
    struct frames frames = parse(fixture, &section, SECTION);
    struct unwind_table table;
    assert_false(
        unwind_table_read(&frames, frames.fdes.items, &fixture->arena, &table, &fixture->error));
  }
}

static void rows_that_the_factors_cannot_express(void **state) {
  struct buffer program = {.arena = &((struct fixture *)*state)->arena};
  struct cie cie = {.code_alignment = 4, .data_alignment = -8};
  struct unwind_state initial = {0};
  struct unwind_state later = {.cfa_offset = 16};
  struct unwind_row row = {6, &later};
  assert_false(unwind_program_write(&cie, &initial, &(unwind_row_vector){&row, 1, 0}, &program));
  row.location = 8;
  assert_true(unwind_program_write(&cie, &initial, &(unwind_row_vector){&row, 1, 0}, &program));
  later.cfa_offset = -4;
  assert_false(unwind_program_write(&cie, &initial, &(unwind_row_vector){&row, 1, 0}, &program));
}

static void discarded_code_and_inner_terminators(void **state) {
  struct fixture *fixture = *state;
  struct buffer section = section_with(fixture, (struct bytes){0});
  add_fde(&section, 0, 16, (struct bytes){0});
  add_fde(&section, CODE, 0, (struct bytes){0});
  buffer_integer(&section, 0, sizeof(uint32_t));
  add_fde(&section, CODE / 2, 16, (struct bytes){0});
  struct frames frames = parse(fixture, &section, SECTION);
  assert_int_equal(frames.fdes.count, 2);
  assert_int_equal(frames_find(&frames, CODE / 2 + 15)->address, CODE / 2);
  assert_null(frames_find(&frames, CODE / 2 + 16));
  assert_int_equal(frames_find(&frames, CODE)->size, CODE_SIZE);

  section.size--;
  assert_false(
      frames_parse(buffer_bytes(&section), SECTION, &fixture->arena, &frames, &fixture->error));
  assert_non_null(strstr(fixture->error.text, "cut short"));
}

static struct frames move_section(struct fixture *fixture, const struct frames *frames) {
  struct buffer moved = {.arena = &fixture->arena};
  struct buffer header = {.arena = &fixture->arena};
  fde_location_vector locations = {0};
  assert_true(
      eh_frame_write(frames, &(fde_vector){0}, ELSEWHERE, &moved, &locations, &fixture->error));
  assert_true(eh_frame_hdr_write(&locations, ELSEWHERE, SECTION, &header, &fixture->error));
  struct frames again = parse(fixture, &moved, ELSEWHERE);
  assert_int_equal(again.fdes.count, frames->fdes.count);

  struct cursor table = cursor_over(buffer_bytes(&header), "header");
  cursor_u32(&table);
  assert_int_equal(pointer_read(&table, RELATIVE, SECTION), ELSEWHERE);
  assert_int_equal(cursor_u32(&table), again.fdes.count);
  vector_each (fde, &again.fdes) {
    assert_int_equal(SECTION + pointer_read(&table, DW_EH_PE_sdata4, 0), fde->address);
    assert_int_equal(SECTION + pointer_read(&table, DW_EH_PE_sdata4, 0), ELSEWHERE + fde->offset);
  }
  return again;
}

static void set_loc_survives_a_move(void **state) {
  struct fixture *fixture = *state;
  struct buffer section =
      section_with(fixture, BYTES(DW_CFA_set_loc, 0, 0, 0, 0, DW_CFA_def_cfa_offset, 64));
  size_t field = section.size - 6;
  assert_true(pointer_store(section.data + field, SECTION + field, RELATIVE, CODE + 9));
  struct frames frames = parse(fixture, &section, SECTION);
  struct frames moved = move_section(fixture, &frames);
  struct unwind_table table = table_of(fixture, &moved, moved.fdes.items);
  assert_int_equal(unwind_state_at(&table, CODE + 8)->cfa_offset, 8);
  assert_int_equal(unwind_state_at(&table, CODE + 9)->cfa_offset, 64);

  assert_false(eh_frame_write(&frames, &(fde_vector){0}, UINT64_C(1) << 32,
                              &(struct buffer){.arena = &fixture->arena}, &(fde_location_vector){0},
                              &fixture->error));
}

static void exception_round_trip(struct fixture *fixture, const struct fde *fde,
                                 const struct exception_table *table) {
  call_site_vector sites = {0};
  vector_each (site, &table->sites) {
    vector_push(&fixture->arena, &sites,
                (struct call_site){site->start - fde->address, site->end - fde->address,
                                   site->landing_pad ? site->landing_pad - fde->address : 0,
                                   site->action});
  }
  struct buffer out = {.arena = &fixture->arena};
  relative_field_vector fields = {0};
  assert_true(exception_table_write(table, &sites, &out, &fields));
  vector_each (field, &fields) {
    assert_true(pointer_store(out.data + field->offset, ELSEWHERE + field->offset, RELATIVE,
                              field->address));
  }
  struct fde moved = {fde->address, fde->size, .lsda = ELSEWHERE};
  struct exception_table again;
  assert_true(exception_table_parse(buffer_bytes(&out), &moved, true, &fixture->arena, &again,
                                    &fixture->error));
  assert_false(again.has_pad_base);
  assert_int_equal(again.site_encoding, table->site_encoding);
  assert_true(!table->types.count || again.type_encoding == table->type_encoding);
  assert_int_equal(again.sites.count, table->sites.count);
  assert_memory_equal(again.sites.items, table->sites.items,
                      table->sites.count * sizeof(struct call_site));
  assert_int_equal(again.types.count, table->types.count);
  assert_memory_equal(again.types.items, table->types.items, table->types.count * sizeof(uint64_t));
  assert_true(bytes_equal(again.actions, table->actions));
  assert_true(bytes_equal(again.specifications, table->specifications));
}

static void specifications_cycles_and_absolute_types(void **state) {
  struct fixture *fixture = *state;
  // clang-format off
  struct bytes bytes = BYTES(
      DW_EH_PE_omit, DW_EH_PE_udata4, 22, DW_EH_PE_uleb128, 8,
      4, 5, 40, 1,  9, 3, 0, 0, // Call sites.
      1, 1,  0x7f, 0x7d,        // Catch type 1; then filter -1, which leads back.
      0x78, 0x56, 0x34, 0,  0, 0, 0, 0,
      2, 0,  0xee);
  // clang-format on
  struct fde fde = {CODE, CODE_SIZE, .lsda = SECTION};
  struct exception_table table;
  assert_false(exception_table_parse(bytes, &fde, false, &fixture->arena, &table, &fixture->error));
  assert_true(exception_table_parse(bytes, &fde, true, &fixture->arena, &table, &fixture->error));
  struct call_site sites[] = {{CODE + 4, CODE + 9, CODE + 40, 1}, {CODE + 9, CODE + 12, 0, 0}};
  assert_int_equal(table.sites.count, 2);
  assert_memory_equal(table.sites.items, sites, sizeof sites);
  assert_int_equal(table.actions.size, 4);
  assert_int_equal(table.types.count, 2);
  assert_int_equal(table.types.items[0], 0);
  assert_int_equal(table.types.items[1], 0x345678);
  assert_true(bytes_equal(table.specifications, BYTES(2, 0)));
  exception_round_trip(fixture, &fde, &table);
}

static void call_sites_keep_their_encoding(void **state) {
  struct fixture *fixture = *state;
  struct bytes bytes = BYTES(DW_EH_PE_omit, DW_EH_PE_omit, DW_EH_PE_udata2, 7, 4, 0, 5, 0, 0, 1, 0);
  struct fde fde = {CODE, CODE_SIZE, .lsda = SECTION};
  struct exception_table table;
  assert_true(exception_table_parse(bytes, &fde, false, &fixture->arena, &table, &fixture->error));
  struct call_site site = {4, 9, 0x100, 0};
  call_site_vector sites = {.items = &site, .count = 1};
  struct buffer out = {.arena = &fixture->arena};
  assert_true(exception_table_write(&table, &sites, &out, &(relative_field_vector){0}));
  assert_true(bytes_equal(buffer_bytes(&out), bytes));
  site.landing_pad = 0x10000;
  assert_false(exception_table_write(&table, &sites, &out, &(relative_field_vector){0}));
}

static void compare_with_libdw(Dwarf_CFI *oracle, const struct unwind_row *row) {
  Dwarf_Frame *frame = NULL;
  assert_int_equal(dwarf_cfi_addrframe(oracle, row->location, &frame), 0);
  Dwarf_Op room[3];
  Dwarf_Op *operations = NULL;
  size_t count = 0;
  if (!row->state->cfa_expression.size && !dwarf_frame_cfa(frame, &operations, &count) && count) {
    assert_int_equal(operations->number, row->state->cfa_register);
    assert_int_equal(operations->number2, row->state->cfa_offset);
  }
  for (const struct unwind_rule *rule = row->state->rules;
       rule < row->state->rules + row->state->rule_count; rule++) {
    if (rule->kind != RULE_OFFSET)
      continue;
    assert_int_equal(dwarf_frame_register(frame, (int)rule->number, room, &operations, &count), 0);
    assert_int_equal(count > 1 ? operations[1].number : 0, rule->operand);
  }
  free(frame);
}

static void check_library(struct fixture *fixture, const char *path) {
  struct image image;
  struct frames frames;
  assert_true(image_open(path, &image, &fixture->error));
  assert_true(frames_read(&image, &fixture->arena, &frames, &fixture->error));
  assert_true(frames.fdes.count > 100);
  struct frames moved = move_section(fixture, &frames);
  Dwarf_CFI *oracle = dwarf_getcfi_elf(image.elf);
  size_t original_size = 0;
  size_t written_size = 0;
  uint64_t random = 1;
  for (size_t i = 0; i < frames.fdes.count; i++) {
    struct fixture function = {0};
    const struct fde *fde = &frames.fdes.items[i];
    const struct fde *twin = &moved.fdes.items[i];
    assert_memory_equal(fde, twin, offsetof(struct fde, offset));
    assert_int_equal(frames.cies.items[fde->cie].personality,
                     moved.cies.items[twin->cie].personality);
    struct unwind_table table = table_of(&function, &moved, twin);
    vector_each (row, &table.rows) {
      compare_with_libdw(oracle, row);
    }
    original_size += fde->program.size;
    written_size += round_trip(&function, &frames, fde, NULL);
    round_trip(&function, &frames, fde, &random);
    struct exception_table exceptions;
    if (fde->lsda) {
      assert_true(exception_table_read(&image, fde, &function.arena, &exceptions, &function.error));
      exception_round_trip(&function, fde, &exceptions);
    }
    arena_release(&function.arena);
  }
  assert_in_range(written_size, 1, original_size + original_size / 4);
  dwarf_cfi_end(oracle);
  image_close(&image);
}

static void check_libraries(struct fixture *fixture, const char *folder) {
  static const char *const names[] = {"libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1"};
  if (access(arena_format(&fixture->arena, "%s/%s", folder, names[2]), R_OK))
    skip();
  for (size_t i = 0; i < COUNT_OF(names); i++)
    check_library(fixture, arena_format(&fixture->arena, "%s/%s", folder, names[i]));
}

static void x86_64_libraries(void **state) {
  check_libraries(*state, "/usr/lib/x86_64-linux-gnu");
}

static void aarch64_libraries(void **state) {
  check_libraries(*state, "/usr/aarch64-linux-gnu/lib");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(every_operation),
      TEST(bad_programs_fail),
      TEST(rows_that_the_factors_cannot_express),
      TEST(discarded_code_and_inner_terminators),
      TEST(set_loc_survives_a_move),
      TEST(specifications_cycles_and_absolute_types),
      TEST(call_sites_keep_their_encoding),
      TEST(x86_64_libraries),
      TEST(aarch64_libraries),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
