// References to code from everything but code. They decide where a function can be entered, which
// of its bytes may be overwritten, and whether something depends on its very address.
#include "worker/survey/survey.h"

#include <string.h>

#include "worker/survey/front.h"
#include "worker/survey/own_relocations.h"
#include "worker/survey/parts.h"

enum {
  STAPSDT_NOTE = 3,
  LONGEST_SLOT = 16,    // That of a descriptor.
  LONGEST_PREFIX = 256, // Of nops before a patchable function.
  // struct rseq_cs, in the kernel's ABI.
  RSEQ_RECORD_SIZE = 32,
  RSEQ_START_OFFSET = 8,
  RSEQ_LENGTH_OFFSET = 16,
  RSEQ_ABORT_OFFSET = 24,
};

struct survey {
  struct input *input;
  const struct image *image;
  struct arena *arena;
  struct survey_reply *reply;
  symbol_vector exported;
  relocation_vector relocations;
};

static void note(struct survey *survey, enum reference_kind kind, uint64_t source,
                 uint64_t target) {
  if (input_code_at(survey->input, target))
    vector_push(survey->arena, &survey->reply->references, {target, source, kind});
}

static void skip_range(struct survey *survey, uint64_t start, uint64_t size,
                       enum skip_reason skip) {
  region_vector *regions = &survey->reply->regions;
  size_t index = region_at(regions, start);
  if (index == NO_INDEX)
    index = vector_lower_bound(regions, start);
  for (; index < regions->count && regions->items[index].address < add_saturating(start, size);
       index++)
    if (!regions->items[index].skip)
      regions->items[index].skip = skip;
}

// These do nothing. They are called so that a breakpoint on them tells a debugger of an event.
static bool is_debugger_hook(const char *name) {
  return name[0] == '_' &&
         (!strcmp(name, "_dl_debug_state") || !strcmp(name, "__jit_debug_register_code") ||
          !strcmp(name, "_Unwind_DebugHook") || !strcmp(name, "__nptl_create_event") ||
          !strcmp(name, "__nptl_death_event"));
}

static void note_symbols(struct survey *survey, const symbol_vector *symbols, bool exported) {
  vector_each (symbol, symbols) {
    if (symbol->section == SHN_UNDEF || symbol->section == SHN_ABS || symbol->type == STT_TLS)
      continue;
    if (is_debugger_hook(symbol->name))
      skip_range(survey, symbol->address, 1, SKIP_DEBUGGER_HOOK);
    if (symbol->type == STT_OBJECT)
      note(survey, REFERENCE_READ, 0, symbol->address);
    else if (symbol->type == STT_FUNC && exported)
      note(survey, REFERENCE_EXPORT, 0, symbol->address);
    else if (symbol->type == STT_FUNC && !strstr(symbol->name, ".cold"))
      note(survey, REFERENCE_SYMBOL, 0, symbol->address);
    else if (exported)
      note(survey, REFERENCE_FIXED, 0, symbol->address);
  }
}

// Whatever it might name counts as named, and its slot as written.
static void note_unknown_relocation(struct survey *survey, const struct relocation *relocation) {
  uint64_t symbol = relocation->symbol < survey->exported.count
                        ? survey->exported.items[relocation->symbol].address
                        : 0;
  struct cursor slot = cursor_over(image_bytes_at(survey->image, relocation->slot), "data");
  const uint64_t named[] = {symbol, symbol + relocation->value, symbol + cursor_u32(&slot)};
  for (size_t i = 0; i < COUNT_OF(named); i++)
    note(survey, REFERENCE_POINTER, relocation->slot, named[i]);
  vector_push(survey->arena, &survey->reply->findings,
              {relocation->slot, add_saturating(relocation->slot, LONGEST_SLOT), SKIP_NONE});
}

static void note_relocations(struct survey *survey) {
  vector_each (relocation, &survey->relocations) {
    if (input_code_at(survey->input, relocation->slot))
      skip_range(survey, relocation->slot, sizeof(uint64_t), SKIP_TEXT_RELOCATION);
    if (relocation->kind == RELOCATION_RELATIVE)
      note(survey, REFERENCE_POINTER, relocation->slot, relocation->value);
    else if (relocation->kind == RELOCATION_UNKNOWN)
      note_unknown_relocation(survey, relocation);
    else if (relocation->kind == RELOCATION_RESOLVER)
      note(survey, REFERENCE_FIXED, 0, relocation->value);
    if (relocation->kind == RELOCATION_SYMBOL && relocation->value &&
        relocation->symbol < survey->exported.count) {
      uint64_t address = survey->exported.items[relocation->symbol].address;
      note(survey, REFERENCE_FIXED, 0, address);
      note(survey, REFERENCE_FIXED, 0, address + relocation->value);
    }
  }
}

static void note_headers(struct survey *survey) {
  note(survey, REFERENCE_FIXED, 0, survey->image->header.e_entry);
  vector_each (entry, &survey->image->dynamic)
    if (entry->d_tag == DT_INIT || entry->d_tag == DT_FINI)
      note(survey, REFERENCE_FIXED, 0, entry->d_un.d_ptr);
  vector_each (cie, &survey->input->frames.cies)
    note(survey, REFERENCE_FIXED, 0, cie->personality);
}

// The value of a pointer in the image's data, once it is relocated for a load bias of zero.
static uint64_t pointer_at(const struct survey *survey, uint64_t slot) {
  const struct relocation *relocation = vector_find(&survey->relocations, slot);
  if (relocation) {
    bool symbolic = relocation->symbol && relocation->symbol < survey->exported.count;
    return relocation->value + (symbolic ? survey->exported.items[relocation->symbol].address : 0);
  }
  struct cursor cursor = cursor_over(image_bytes_at(survey->image, slot), "data");
  return cursor_u64(&cursor);
}

static void skip_restartable_sequences(struct survey *survey, const struct section *section) {
  for (size_t offset = 0; offset + RSEQ_RECORD_SIZE <= section->bytes.size;
       offset += RSEQ_RECORD_SIZE) {
    uint64_t record = section->header.sh_addr + offset;
    skip_range(survey, pointer_at(survey, record + RSEQ_START_OFFSET),
               pointer_at(survey, record + RSEQ_LENGTH_OFFSET), SKIP_RESTARTABLE);
    skip_range(survey, pointer_at(survey, record + RSEQ_ABORT_OFFSET), 1, SKIP_RESTARTABLE);
  }
}

// Tracers and live patches find their sites by a loaded table, which cannot be made to list the
// copies. A site may lie in nops just before its function.
static void skip_patch_site(struct survey *survey, uint64_t site) {
  bool inside = region_at(&survey->reply->regions, site) != NO_INDEX;
  skip_range(survey, site, inside ? 1 : LONGEST_PREFIX, SKIP_PATCHED_AT_RUN_TIME);
}

static void note_patch_sites(struct survey *survey, const struct section *section) {
  for (size_t offset = 0; offset + sizeof(uint64_t) <= section->bytes.size;
       offset += sizeof(uint64_t))
    skip_patch_site(survey, pointer_at(survey, section->header.sh_addr + offset));
}

// An XRay sled is known by its distance from its record, and is patched as a whole at run time.
static void skip_sleds(struct survey *survey, const struct section *section) {
  const size_t record_size = 32;
  for (size_t offset = 0; offset + record_size <= section->bytes.size; offset += record_size) {
    uint64_t distance = load_le(section->bytes.data + offset, sizeof distance);
    skip_range(survey, section->header.sh_addr + offset + distance, 1, SKIP_PATCHED_AT_RUN_TIME);
  }
}

static void note_probes(struct survey *survey) {
  note_vector notes = image_notes(survey->image, survey->arena);
  vector_each (probe, &notes)
    if (probe->type == STAPSDT_NOTE && !strcmp(probe->owner, "stapsdt") &&
        probe->content.size >= sizeof(uint64_t))
      note(survey, REFERENCE_PROBE, 0, load_le(probe->content.data, sizeof(uint64_t)));
}

static void note_sections(struct survey *survey) {
  vector_each (section, &survey->image->sections) {
    if (!strcmp(section->name, "__rseq_cs") || !strcmp(section->name, "__rseq_table"))
      skip_restartable_sequences(survey, section);
    else if (!strcmp(section->name, "xray_instr_map"))
      skip_sleds(survey, section);
    else if (!strcmp(section->name, "__patchable_function_entries") ||
             !strcmp(section->name, "__mcount_loc"))
      note_patch_sites(survey, section);
  }
}

bool survey_image(struct input *input, struct arena *arena, struct survey_reply *reply,
                  struct error *error) {
  struct refusal refusal = find_refusal(&input->image, input->name.path, arena);
  *reply = (struct survey_reply){.refusal = refusal.text, .refusal_code = refusal.code};
  if (reply->refusal)
    return true;

  struct survey survey = {.input = input, .image = &input->image, .arena = arena, .reply = reply};
  symbol_vector symbols = {0};
  if (!input_find_regions(input, error) ||
      !image_symbols(survey.image, SHT_DYNSYM, arena, &survey.exported, error) ||
      !image_symbols(survey.image, SHT_SYMTAB, arena, &symbols, error) ||
      !image_relocations(survey.image, arena, &survey.relocations, error))
    return false;
  vector_append(arena, &reply->regions, input->regions.items, input->regions.count);
  note_headers(&survey);
  note_symbols(&survey, &survey.exported, true);
  note_symbols(&survey, &symbols, false);
  note_relocations(&survey);
  note_probes(&survey);
  note_sections(&survey);
  front_note_tables(
      &(struct front_watch){.input = input, .arena = arena, .references = &reply->references},
      &survey.exported, &survey.relocations);
  note_imported_ways(input, &survey.exported, arena, &reply->references);
  restrict_glibc_loader(input, &survey.exported, arena, reply);
  find_loader_search(input, &survey.exported, arena, &reply->loader_search);
  return true;
}
