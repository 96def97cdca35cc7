// `bfarm inspect`. Returns the exit status.
#pragma once

int inspect_main(int argc, char **argv);
