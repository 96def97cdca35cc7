// The instructions of SSE, AVX and AVX-512 by which compilers put structures together, copy them
// and take them apart, as steps that move whole words.
#include "worker/x86_64/steps.h"

enum {
  LANE = 2, // In words.
  MOST_WORDS = 8,
};

enum operand {
  REG,        // The vector in that field.
  RM,         // The vector in that field, or memory.
  GENERAL_RM, // The general register there, or memory.
  FIRST,      // The first source: a third register with AVX, or else the result.
};

static unsigned number_of(const struct x86_form *form, enum operand operand) {
  if (operand == FIRST && form->map == MAP_VECTOR)
    return form->third_register;
  return operand == RM || operand == GENERAL_RM ? form->base : form->reg;
}

static bool is_in_memory(const struct x86_form *form, enum operand operand) {
  return form->is_memory && (operand == RM || operand == GENERAL_RM);
}

// The register of the steps that is a word of an operand. STEP_NOTHING if that needs an access.
static unsigned holder_of(const struct x86_form *form, enum operand operand, unsigned word) {
  if (is_in_memory(form, operand) || word >= LANE)
    return STEP_NOTHING;
  return operand == GENERAL_RM ? form->base : step_vector(number_of(form, operand)) + word;
}

static void access_word(const struct subject *subject, enum step_kind kind, unsigned holder,
                        enum operand operand, unsigned word) {
  struct steps *steps = subject->steps;
  if (is_in_memory(&subject->form, operand))
    x86_add_access(subject, kind, holder, WORD);
  else
    add_step(steps, kind, holder, STEP_NOTHING, STEP_NOTHING, WORD)->offset =
        VECTOR_SPACE + (int64_t)number_of(&subject->form, operand) * MOST_WORDS * WORD;
  steps->items[steps->count - 1].offset += (int64_t)word * WORD;
}

static void move_word(const struct subject *subject, enum operand to, unsigned to_word,
                      enum operand from, unsigned from_word) {
  const struct x86_form *form = &subject->form;
  unsigned result = holder_of(form, to, to_word);
  unsigned source = holder_of(form, from, from_word);
  if (source == STEP_NOTHING) {
    source = result == STEP_NOTHING ? STEP_TEMPORARY : result;
    access_word(subject, STEP_LOAD, source, from, from_word);
  }
  if (result == STEP_NOTHING)
    access_word(subject, STEP_STORE, source, to, to_word);
  else if (result != source)
    add_sum(subject->steps, result, source, 0);
}

static void move_words(const struct subject *subject, enum operand to, unsigned to_word,
                       enum operand from, unsigned from_word, unsigned count) {
  if (count > LANE && (is_in_memory(&subject->form, to) || is_in_memory(&subject->form, from)))
    x86_add_access(subject, to == RM ? STEP_STORE : STEP_LOAD, STEP_NOTHING, count * WORD);
  for (unsigned i = 0; i < count; i++)
    move_word(subject, to, to_word + i, from, from_word + i);
}

// The result's low lane gets a word of one operand, and then one of another.
static void combine(const struct subject *subject, enum operand low, unsigned low_word,
                    enum operand high, unsigned high_word) {
  unsigned result = step_vector(subject->form.reg);
  unsigned source = holder_of(&subject->form, low, low_word);
  if (source == STEP_NOTHING)
    access_word(subject, STEP_LOAD, STEP_SECOND_TEMPORARY, low, low_word);
  else
    add_sum(subject->steps, STEP_SECOND_TEMPORARY, source, 0);
  move_word(subject, REG, 1, high, high_word);
  add_sum(subject->steps, result, STEP_SECOND_TEMPORARY, 0);
}

static void load_low_word(const struct subject *subject, enum operand from) {
  move_word(subject, REG, 0, from, 0);
  subject->steps->spoiled |= REGISTER_BIT(step_vector(subject->form.reg) + 1);
}

// The operand may be the result's own register, and the part that goes highest is moved first.
static void insert_part(const struct subject *subject, unsigned size) {
  unsigned words = subject->form.vector_size / WORD;
  unsigned start = (unsigned)subject->form.immediate * size % words;
  move_words(subject, REG, start, RM, 0, size);
  for (unsigned i = 0; i < words; i++)
    if (i - start >= size)
      move_word(subject, REG, i, FIRST, i);
}

static void extract_part(const struct subject *subject, unsigned size) {
  unsigned words = subject->form.vector_size / WORD;
  move_words(subject, RM, 0, REG, (unsigned)subject->form.immediate * size % words, size);
}

static void broadcast(const struct subject *subject, enum operand from) {
  move_word(subject, REG, 0, from, 0);
  for (unsigned i = 1; i < subject->form.vector_size / WORD; i++)
    move_word(subject, REG, i, REG, 0);
}

// The map, the selector and the opcode.
#define CODE(map, selector, opcode) ((unsigned)(map) << 16 | (selector) << 8 | (opcode))

// The moves of doubles, such as movupd, do what those of floats do.
static unsigned code_of_form(const struct x86_form *form) {
  unsigned map = form->map == MAP_VECTOR ? form->vector_map : form->map;
  bool is_of_doubles = map == MAP_0F && form->selector == 0x66 && form->opcode <= 0x29 &&
                       (form->opcode & 0xfe) != 0x14;
  return CODE(map, is_of_doubles ? 0U : form->selector, form->opcode);
}

// Those whose operand in memory is a single word.
static bool list_word_move(const struct subject *subject) {
  const struct x86_form *form = &subject->form;
  unsigned chosen = form->immediate & 1;
  switch (code_of_form(form)) {
  case CODE(MAP_0F, 0x66, 0x6e): // movq, in four ways
    load_low_word(subject, GENERAL_RM);
    return true;
  case CODE(MAP_0F, 0xf3, 0x7e):
  case CODE(MAP_0F, 0xf2, 0x10): // And movsd.
    load_low_word(subject, RM);
    return true;
  case CODE(MAP_0F, 0x66, 0x7e):
    move_word(subject, GENERAL_RM, 0, REG, 0);
    return true;
  case CODE(MAP_0F, 0x66, 0xd6):
  case CODE(MAP_0F, 0xf2, 0x11):
  case CODE(MAP_0F, 0, 0x13): // And movlps.
    move_word(subject, RM, 0, REG, 0);
    return true;
  case CODE(MAP_0F, 0, 0x12): // movlps or movhlps
    combine(subject, RM, !form->is_memory, FIRST, 1);
    return true;
  case CODE(MAP_0F, 0, 0x16): // movhps or movlhps
    combine(subject, FIRST, 0, RM, 0);
    return true;
  case CODE(MAP_0F, 0, 0x17):
    move_word(subject, RM, 0, REG, 1);
    return true;
  case CODE(MAP_0F3A, 0x66, 0x16): // pextrq
    move_word(subject, GENERAL_RM, 0, REG, chosen);
    return true;
  case CODE(MAP_0F3A, 0x66, 0x22): // pinsrq
    combine(subject, chosen ? FIRST : GENERAL_RM, 0, chosen ? GENERAL_RM : FIRST, !chosen);
    return true;
  case CODE(MAP_0F, 0xf2, 0x12): // movddup, vbroadcastsd and vpbroadcastq
  case CODE(MAP_0F38, 0x66, 0x19):
  case CODE(MAP_0F38, 0x66, 0x59):
    broadcast(subject, RM);
    return true;
  case CODE(MAP_0F38, 0x66, 0x7c):
    broadcast(subject, GENERAL_RM);
    return true;
  default:
    return false;
  }
}

// Of those that work on each lane, only the lowest is followed.
static bool list_wide_move(const struct subject *subject) {
  const struct x86_form *form = &subject->form;
  unsigned choice = (uint8_t)form->immediate;
  switch (code_of_form(form)) {
  case CODE(MAP_0F, 0, 0x10): // movups, movaps, movdqa and movdqu, in both directions
  case CODE(MAP_0F, 0, 0x28):
  case CODE(MAP_0F, 0x66, 0x6f):
  case CODE(MAP_0F, 0xf2, 0x6f):
  case CODE(MAP_0F, 0xf3, 0x6f):
    move_words(subject, REG, 0, RM, 0, form->vector_size / WORD);
    return true;
  case CODE(MAP_0F, 0, 0x11):
  case CODE(MAP_0F, 0, 0x29):
  case CODE(MAP_0F, 0x66, 0x7f):
  case CODE(MAP_0F, 0xf2, 0x7f):
  case CODE(MAP_0F, 0xf3, 0x7f):
    move_words(subject, RM, 0, REG, 0, form->vector_size / WORD);
    return true;
  case CODE(MAP_0F, 0x66, 0x6c): // punpcklqdq and punpckhqdq
  case CODE(MAP_0F, 0x66, 0x6d):
  case CODE(MAP_0F, 0x66, 0x14): // And unpcklpd and unpckhpd.
  case CODE(MAP_0F, 0x66, 0x15):
    combine(subject, FIRST, form->opcode & 1, RM, form->opcode & 1);
    return true;
  case CODE(MAP_0F, 0x66, 0xc6): // shufpd
    combine(subject, FIRST, choice & 1, RM, choice >> 1 & 1);
    return true;
  case CODE(MAP_0F, 0x66, 0x70): // pshufd, by where the low half of each word comes from
    combine(subject, RM, choice >> 1 & 1, RM, choice >> 5 & 1);
    return true;
  case CODE(MAP_0F, 0, 0xc6): // shufps, likewise
    combine(subject, FIRST, choice >> 1 & 1, RM, choice >> 5 & 1);
    return true;
  case CODE(MAP_0F3A, 0x66, 0x0f): // palignr, by a word
    if (choice == WORD)
      combine(subject, RM, 1, FIRST, 0);
    return choice == WORD;
  case CODE(MAP_0F3A, 0x66, 0x18): // vinsertf128, vinserti128 and their wider kin
  case CODE(MAP_0F3A, 0x66, 0x38):
  case CODE(MAP_0F3A, 0x66, 0x1a):
  case CODE(MAP_0F3A, 0x66, 0x3a):
    insert_part(subject, form->opcode & 2 ? 2 * LANE : LANE);
    return true;
  case CODE(MAP_0F3A, 0x66, 0x19): // vextract, likewise
  case CODE(MAP_0F3A, 0x66, 0x39):
  case CODE(MAP_0F3A, 0x66, 0x1b):
  case CODE(MAP_0F3A, 0x66, 0x3b):
    extract_part(subject, form->opcode & 2 ? 2 * LANE : LANE);
    return true;
  default:
    return false;
  }
}

// EVEX counts a short displacement in units of the operand's size.
static struct subject scaled(struct subject subject, unsigned size) {
  if (subject.form.is_evex && subject.form.has_short_displacement)
    subject.form.displacement *= (int32_t)size;
  return subject;
}

bool x86_list_vector_move(const struct subject *subject) {
  const struct x86_form *form = &subject->form;
  if (!form->has_modrm || (form->odd_addressing && !subject->is_thread_local))
    return false;
  unsigned size = form->vector_size;
  if (form->vector_map == MAP_0F3A && form->opcode != 0x0f)
    size = (form->opcode & 2 ? 2 * LANE : LANE) * WORD;
  struct subject by_word = scaled(*subject, WORD);
  struct subject by_vector = scaled(*subject, size);
  return list_word_move(&by_word) || list_wide_move(&by_vector);
}
