#include "coordinator/cli/inspect/print.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "coordinator/cli/terminal.h"

enum {
  LABEL_WIDTH = 19,
  THOUSAND = 1000,
};

__attribute__((format(printf, 3, 0))) static void
print_formatted(const char *before, const char *after, const char *format, va_list arguments) {
  char *text = NULL;
  if (vasprintf(&text, format, arguments) < 0)
    abort();
  struct arena arena = {0};
  printf("%s%s%s\n", before, printable_text(&arena, text), after);
  arena_release(&arena);
  free(text);
}

void print_line(const struct inspection *inspection, enum tint tint, const char *format, ...) {
  static const char *const codes[] = {[TINT_HEADING] = "\033[1m",
                                      [TINT_FAINT] = "\033[2m",
                                      [TINT_WARM] = "\033[33m",
                                      [TINT_HOT] = "\033[31m"};
  bool tinted = inspection->color && tint != TINT_NONE;
  va_list arguments;
  va_start(arguments, format);
  print_formatted(tinted ? codes[tint] : "", tinted ? "\033[0m" : "", format, arguments);
  va_end(arguments);
}

void print_fact(const struct inspection *inspection, const char *label, const char *format, ...) {
  printf(inspection->color ? "  \033[2m%-*s\033[0m" : "  %-*s", LABEL_WIDTH, label);
  va_list arguments;
  va_start(arguments, format);
  print_formatted("", "", format, arguments);
  va_end(arguments);
}

void warn_about(const char *path, const text_vector *warnings) {
  struct arena arena = {0};
  text_vector lines = {0};
  vector_each (warning, warnings)
    vector_push(&arena, &lines, arena_format(&arena, "%s: %s", path, *warning));
  terminal_warnings(&lines);
  arena_release(&arena);
}

const char *grouped(struct arena *arena, uint64_t number) {
  const char *groups = "";
  for (; number >= THOUSAND; number /= THOUSAND)
    groups = arena_format(arena, ",%03" PRIu64 "%s", number % THOUSAND, groups);
  return arena_format(arena, "%" PRIu64 "%s", number, groups);
}

const char *share_of(struct arena *arena, uint64_t part, uint64_t whole) {
  if (!part || part >= whole)
    return part ? "100%" : "0%";
  uint64_t tenths = scale_saturating(part, THOUSAND, whole);
  return tenths ? arena_format(arena, "%" PRIu64 ".%" PRIu64 "%%", tenths / 10, tenths % 10)
                : "<0.1%";
}

void print_json(const struct inspection *inspection, json_t *members) {
  json_t *document = json_pack("{s:i, s:o*}", "version", INSPECT_VERSION, "path",
                               inspection->file ? json_from_text(inspection->file->path) : NULL);
  json_object_update(document, members);
  json_print(document, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
  json_decref(document);
  json_decref(members);
}

const char *piece_name(enum piece piece) {
  return piece == PIECE_HOT ? "hot" : "cold";
}

static const struct kind_words unknown_kind = {"other", "made by a later release"};

const struct kind_words *patch_kind_words(enum patch_kind kind) {
  static const struct kind_words words[PATCH_KIND_COUNT] = {
      [PATCH_ENTRY] = {"entry", "overwritten with a jump to the copy"},
      [PATCH_POINTER] = {"pointer", "aimed at a copy"},
      [PATCH_ADDRESS] = {"address", "changed to form a copy's address"},
      [PATCH_CALL] = {"call", "changed to go to a copy"},
      [PATCH_TRAP] = {"trap", "overwritten with traps"},
      [PATCH_EXTENT] = {"extent", "changed so that the loader's extent takes in the copies"},
      [PATCH_SEARCH] = {"search", "changed to go by way of the index of symbols"},
      [PATCH_QUESTION] = {"cpuid", "overwritten with a jump to code that remembers the answer"},
  };
  return kind < PATCH_KIND_COUNT && words[kind].key ? &words[kind] : &unknown_kind;
}
