#include "common/model/verdict.h"

RECORD_TYPE(verify_request, RECORD_FIELD(verify_request, image, image_name_type),
            RECORD_FIELD(verify_request, output, image_name_type),
            UNSIGNED_FIELD(verify_request, first), UNSIGNED_FIELD(verify_request, count),
            UNSIGNED_FIELD(verify_request, is_of_index),
            UNSIGNED_FIELD(verify_request, binds_locally));

RECORD_TYPE(verify_failure, UNSIGNED_FIELD(verify_failure, function),
            TEXT_FIELD(verify_failure, message));

RECORD_TYPE(verify_reply, RECORDS_FIELD(verify_reply, failures, verify_failure_type));
