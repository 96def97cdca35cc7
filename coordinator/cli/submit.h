// The `bfarm submit` command.
#pragma once

int submit_main(int argc, char **argv);
