#pragma once

// Puts /dev/null in the place of a closed standard descriptor. The next file to be opened would
// else take its number, and get what is printed.
void fill_standard_descriptors(void);
