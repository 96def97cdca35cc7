// Settings that a process inherits, and that bfarm cannot work under.
#pragma once

// Puts /dev/null in the place of a closed standard descriptor. The next file to be opened would
// else take its number, and get what is printed.
void fill_standard_descriptors(void);

// Makes a closed pipe or a limit on file size an error like any other.
void ignore_write_signals(void);
