// What debuggers, unwinders and bfarm itself need to know of the new code. Each piece gets its own
// FDE, and its own exception table even if that lists no call: a missing table would let an
// exception pass through a function that must stop it.
#include "worker/emit/emission.h"

#include "common/model/frame_notes.h"

enum {
  EXCEPTION_TABLE_ALIGNMENT = 4,
};

struct span {
  const struct mark *mark;
  uint32_t start;
  uint32_t end;
};
typedef VECTOR(struct span) span_vector;

static span_vector spans_of(const struct emission *emission, enum piece piece) {
  const struct assembler *assembler = &emission->assemblers[piece];
  span_vector spans = {0};
  vector_reserve(emission->function->arena, &spans, assembler->marks.count);
  vector_each (mark, &assembler->marks) {
    uint32_t start = offset_of(assembler, mark->position);
    uint32_t end =
        offset_of(assembler, mark == vector_last(&assembler->marks) ? current_position(assembler)
                                                                    : mark[1].position);
    if (start < end)
      spans.items[spans.count++] = (struct span){mark, start, end};
  }
  return spans;
}

static bool continues(const struct run *run, const struct mark *mark) {
  return run->kind == mark->kind && run->inlined_at == mark->inlined_at &&
         mark->original == run->original + (run->kind == RUN_COPY ? run->size : 0) &&
         (run->kind == RUN_COPY || mark->continues);
}

static void write_runs(struct emission *emission, enum piece piece, const span_vector *spans) {
  struct arena *arena = emission->function->arena;
  run_vector runs = {0};
  vector_reserve(arena, &runs, spans->count);
  vector_each (span, spans) {
    const struct mark *mark = span->mark;
    if (runs.count && continues(vector_last(&runs), mark))
      vector_last(&runs)->size += span->end - span->start;
    else
      runs.items[runs.count++] = (struct run){span->start, mark->original, mark->inlined_at,
                                              span->end - span->start, mark->kind};
  }
  struct buffer encoded = {.arena = arena};
  runs_encode(&runs, emission->function->address, &encoded);
  emission->fragment->runs[piece] = buffer_bytes(&encoded);
}

static bool write_unwind_program(struct emission *emission, enum piece piece,
                                 const span_vector *spans) {
  struct function *function = emission->function;
  unwind_row_vector rows = {0};
  vector_each (span, spans)
    if (!rows.count || vector_last(&rows)->state != span->mark->state)
      vector_push(function->arena, &rows, {span->start, span->mark->state});
  struct buffer program = {.arena = function->arena};
  if (!unwind_program_write(&function->input->frames.cies.items[function->fde->cie],
                            function->unwind.initial, &rows, &program))
    return skip_function(function, SKIP_UNWIND_DATA);
  emission->fragment->unwind[piece] = (struct piece_unwind){buffer_bytes(&program), NO_INDEX};
  return true;
}

static void write_frame_notes(struct emission *emission, enum piece piece,
                              const span_vector *spans) {
  const struct function *function = emission->function;
  struct buffer notes = {.arena = function->arena};
  vector_each (span, spans) {
    const struct mark *mark = span->mark;
    bool is_copy = mark->kind == RUN_COPY && !mark->inlined_at;
    struct frame_note note = {is_copy ? mark->original : mark->context, span->end - span->start,
                              mark->pushed, is_copy};
    frame_note_write(&note, function->address, &notes);
  }
  emission->fragment->frame_notes[piece] = buffer_bytes(&notes);
}

static call_site_vector call_sites_of(const struct emission *emission, enum piece piece,
                                      const span_vector *spans) {
  const struct function *function = emission->function;
  call_site_vector sites = {0};
  vector_each (span, spans) {
    if (span->mark->call_site == NO_INDEX)
      continue;
    struct call_site site = function->exceptions.sites.items[span->mark->call_site];
    if (site.landing_pad)
      site.landing_pad = offset_of(&emission->assemblers[piece],
                                   landing_for(emission, piece, site.landing_pad)->position);
    struct call_site *last = sites.count ? vector_last(&sites) : NULL;
    if (last && last->end == span->start && last->landing_pad == site.landing_pad &&
        last->action == site.action)
      last->end = span->end;
    else
      vector_push(function->arena, &sites, {span->start, span->end, site.landing_pad, site.action});
  }
  return sites;
}

static bool write_exception_table(struct emission *emission, enum piece piece,
                                  const span_vector *spans, struct buffer *out) {
  struct function *function = emission->function;
  struct fragment *fragment = emission->fragment;
  call_site_vector sites = call_sites_of(emission, piece, spans);
  buffer_align(out, EXCEPTION_TABLE_ALIGNMENT);
  fragment->unwind[piece].exception_table = (uint32_t)out->size;
  relative_field_vector fields = {0};
  if (!exception_table_write(&function->exceptions, &sites, out, &fields))
    return skip_function(function, SKIP_EXCEPTION_TABLE);
  vector_each (field, &fields)
    vector_push(function->arena, &fragment->fixups,
                {.target = field->address,
                 .offset = field->offset,
                 .piece = PIECE_EXCEPTIONS,
                 .kind = FIXUP_RELATIVE_32,
                 .base = BASE_ORIGINAL});
  return true;
}

bool write_annotations(struct emission *emission) {
  const struct fde *fde = emission->function->fde;
  struct buffer exceptions = {.arena = emission->function->arena};
  emission->fragment->has_unwind = fde;
  for (enum piece piece = 0; piece < CODE_PIECES; piece++) {
    span_vector spans = spans_of(emission, piece);
    if (!spans.count)
      continue;
    write_runs(emission, piece, &spans);
    // A separate debug file may describe what .eh_frame does not.
    if (!fde || emission->function->input->has_other_frames)
      write_frame_notes(emission, piece, &spans);
    if (fde && !write_unwind_program(emission, piece, &spans))
      return false;
    if (fde && fde->lsda && !write_exception_table(emission, piece, &spans, &exceptions))
      return false;
  }
  emission->fragment->pieces[PIECE_EXCEPTIONS] = buffer_bytes(&exceptions);
  return true;
}
