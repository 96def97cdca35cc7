#include "common/model/fragment.h"

extern const struct record_type piece_unwind_type;

RECORD_TYPE(piece_unwind, BYTES_FIELD(piece_unwind, program),
            UNSIGNED_FIELD(piece_unwind, exception_table));

RECORD_TYPE(fragment, UNSIGNED_FIELD(fragment, address), UNSIGNED_FIELD(fragment, size),
            UNSIGNED_FIELD(fragment, skip), UNSIGNED_FIELD(fragment, alignment),
            UNSIGNED_FIELD(fragment, counter_count), BYTES_FIELD(fragment, pieces[PIECE_HOT]),
            BYTES_FIELD(fragment, pieces[PIECE_COLD]), BYTES_FIELD(fragment, pieces[PIECE_TABLES]),
            BYTES_FIELD(fragment, pieces[PIECE_EXCEPTIONS]), PACKED_FIELD(fragment, fixups),
            PACKED_FIELD(fragment, entries), UNSIGNED_FIELD(fragment, needs_original),
            PACKED_FIELD(fragment, old_calls), UNSIGNED_FIELD(fragment, has_unwind),
            RECORD_FIELD(fragment, unwind[PIECE_HOT], piece_unwind_type),
            RECORD_FIELD(fragment, unwind[PIECE_COLD], piece_unwind_type),
            BYTES_FIELD(fragment, frame_notes[PIECE_HOT]),
            BYTES_FIELD(fragment, frame_notes[PIECE_COLD]), BYTES_FIELD(fragment, runs[PIECE_HOT]),
            BYTES_FIELD(fragment, runs[PIECE_COLD]), BYTES_FIELD(fragment, clones),
            BYTES_FIELD(fragment, description), BYTES_FIELD(fragment, tally_sites),
            PACKED_FIELD(fragment, calls), PACKED_FIELD(fragment, inlined),
            PLAIN_FIELD(fragment, offer), PLAIN_FIELD(fragment, figures));

RECORD_TYPE(function_task, PLAIN_FIELD(function_task, region), UNSIGNED_FIELD(function_task, gap),
            PACKED_FIELD(function_task, references), PACKED_FIELD(function_task, written),
            RECORD_FIELD(function_task, counts, counts_type),
            RECORDS_FIELD(function_task, callees, function_task_type),
            UNSIGNED_FIELD(function_task, price), UNSIGNED_FIELD(function_task, passes_scratch),
            UNSIGNED_FIELD(function_task, diverts_signals));

RECORD_TYPE(rewrite_request, RECORD_FIELD(rewrite_request, image, image_name_type),
            RECORD_FIELD(rewrite_request, recipe, recipe_type),
            RECORDS_FIELD(rewrite_request, functions, function_task_type),
            PACKED_FIELD(rewrite_request, left_alone));

RECORD_TYPE(rewrite_reply, RECORDS_FIELD(rewrite_reply, fragments, fragment_type));
