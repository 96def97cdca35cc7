// The `bfarm profile` command: show, merge and convert.
#pragma once

// argv[0] is "profile". Prints its own help and errors, and returns the exit status.
int profile_main(int argc, char **argv);
