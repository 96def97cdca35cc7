// Turns a function that has its layout into its fragment.
#pragma once

#include "worker/ir/function.h"

// Notes the profile's figures for the original layout. No pass has run yet.
void measure_original(struct function *function);

// Gives the fragment its code, tables, unwind data and entries. False if the function is skipped.
bool emit_function(struct function *function);
