// The C++ name that a symbol stands for, spelled as gdb spells it.
#pragma once

#include <stdbool.h>

#include "common/base/vector.h"

// Without the suffix of a version or a clone, which the others leave out too.
const char *symbol_stem(const char *symbol, struct arena *arena);
// NULL if it is no C++ name.
const char *demangle(const char *symbol, struct arena *arena);

// Its namespaces and classes, and last its own name, without a result type or parameters. None if
// it is no C++ name, or one that is not of that form, such as that of a thunk or a lambda.
text_vector name_parts(const char *symbol, struct arena *arena);
// What follows those parts, such as `(int) const`. The symbol must have parts.
const char *name_parameters(const char *symbol, struct arena *arena);
// Whether a part names an operator, so that the rest of it may hold any signs.
bool is_operator(const char *part);
