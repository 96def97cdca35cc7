#include "worker/debug/mangled.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// From the C++ runtime, as the Itanium ABI specifies it. Its header is not for C.
char *runtime_demangle(const char *symbol, char *room, size_t *size,
                       int *status) __asm__("__cxa_demangle");

const char *symbol_stem(const char *symbol, struct arena *arena) {
  return arena_format(arena, "%.*s", (int)strcspn(symbol, ".@"), symbol);
}

const char *demangle(const char *symbol, struct arena *arena) {
  if (strncmp(symbol, "_Z", 2) != 0)
    return NULL;
  char *made = runtime_demangle(symbol_stem(symbol, arena), NULL, NULL, NULL);
  const char *name = made ? arena_text(arena, made) : NULL;
  free(made);
  return name;
}

// Only qualifiers can follow a function's parameters. A variable has none.
static const char *end_of_name(const char *name) {
  const char *end = strrchr(name, ')');
  if (!end || strpbrk(end, ":>"))
    return name + strlen(name);
  for (int depth = 1; depth && end > name;) {
    end--;
    depth += (*end == ')') - (*end == '(');
  }
  return end;
}

static bool is_letter(char character) {
  return isalnum((unsigned char)character) || character == '_';
}

bool is_operator(const char *part) {
  static const char word[] = "operator";
  return !strncmp(part, word, strlen(word)) && !is_letter(part[strlen(word)]);
}

text_vector name_parts(const char *symbol, struct arena *arena) {
  const char *part = demangle(symbol, arena);
  // These start the names of thunks, guards and what is local to a function.
  if (!part || strchr("TGZ", symbol[2]))
    return (text_vector){0};
  const char *end = end_of_name(part);
  text_vector parts = {0};
  int depth = 0;
  for (const char *next = part; next < end && !is_operator(part); next++) {
    depth += !!strchr("<([{", *next) - !!strchr(">)]}", *next);
    if (!depth && *next == ' ') {
      parts.count = 0; // That was the result's type.
      part = next + 1;
    } else if (!depth && next[0] == ':' && next[1] == ':') {
      vector_push(arena, &parts, arena_format(arena, "%.*s", (int)(next - part), part));
      part = ++next + 1;
    }
  }
  if (depth || part >= end || !(is_letter(*part) || *part == '~'))
    return (text_vector){0};
  vector_push(arena, &parts, arena_format(arena, "%.*s", (int)(end - part), part));
  return parts;
}

const char *name_parameters(const char *symbol, struct arena *arena) {
  return end_of_name(demangle(symbol, arena));
}
