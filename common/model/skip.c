#include "common/model/skip.h"

const struct skip_info skip_infos[SKIP_REASON_COUNT] = {{"none", "it is not skipped"},
#define X(constant, name, explanation) {name, explanation},
                                                        SKIP_REASONS(X)
#undef X
};
