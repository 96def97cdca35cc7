#include "common/model/loader_search.h"

RECORD_TYPE(loader_search, TEXT_FIELD(loader_search, doubt), UNSIGNED_FIELD(loader_search, search),
            PACKED_FIELD(loader_search, calls), UNSIGNED_FIELD(loader_search, secure),
            UNSIGNED_FIELD(loader_search, debug), UNSIGNED_FIELD(loader_search, constants),
            UNSIGNED_FIELD(loader_search, constants_size), PACKED_FIELD(loader_search, questions));
