// The `bfarm init` command.
#pragma once

int init_main(int argc, char **argv);
