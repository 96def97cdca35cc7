#include "worker/debug/source_line.h"

#include <dwarf.h>

#include "worker/debug/sections.h"

// Units are searched one by one, since clang writes no .debug_aranges.
static Dwarf_Line *find_line(Dwarf *reader, uint64_t address) {
  Dwarf_CU *unit = NULL;
  Dwarf_Die top;
  uint8_t type = 0;
  while (!dwarf_get_units(reader, unit, &unit, NULL, &type, &top, NULL))
    if ((type == DW_UT_compile || type == DW_UT_skeleton) && dwarf_haspc(&top, address) > 0)
      return dwarf_getsrc_die(&top, address);
  return NULL;
}

struct line_reply find_source_line(const struct line_request *request, struct arena *arena) {
  struct line_reply reply = {0};
  struct image image;
  struct error ignored;
  if (!image_open(request->path, &image, &ignored))
    return reply;
  struct dwarf_sections sections;
  Dwarf_Line *line = dwarf_sections_open(&image, 1, arena, &sections, &ignored)
                         ? find_line(sections.readers[0], request->address)
                         : NULL;
  const char *source = line ? dwarf_linesrc(line, NULL, NULL) : NULL;
  int number = 0;
  if (source && !dwarf_lineno(line, &number) && number)
    reply.line = arena_format(arena, "%s:%d", source, number);
  dwarf_sections_close(&sections);
  image_close(&image);
  return reply;
}
