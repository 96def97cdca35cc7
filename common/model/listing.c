#include "common/model/listing.h"

RECORD_TYPE(list_request, RECORD_FIELD(list_request, image, image_name_type),
            PACKED_FIELD(list_request, spans));
RECORD_TYPE(listed_instruction, UNSIGNED_FIELD(listed_instruction, address),
            UNSIGNED_FIELD(listed_instruction, target), UNSIGNED_FIELD(listed_instruction, slot),
            UNSIGNED_FIELD(listed_instruction, flow), BYTES_FIELD(listed_instruction, bytes),
            TEXT_FIELD(listed_instruction, text));
RECORD_TYPE(list_reply, RECORDS_FIELD(list_reply, instructions, listed_instruction_type));

RECORD_TYPE(graph_request, RECORD_FIELD(graph_request, image, image_name_type),
            RECORD_FIELD(graph_request, function, function_task_type));
RECORD_TYPE(function_graph, PACKED_FIELD(function_graph, blocks),
            PACKED_FIELD(function_graph, edges));
RECORD_TYPE(graph_reply, UNSIGNED_FIELD(graph_reply, skip), UNSIGNED_FIELD(graph_reply, entries),
            RECORD_FIELD(graph_reply, graph, function_graph_type));

RECORD_TYPE(line_request, TEXT_FIELD(line_request, path), UNSIGNED_FIELD(line_request, address));
RECORD_TYPE(line_reply, TEXT_FIELD(line_reply, line));
