// The `bfarm worker` command.
#pragma once

int worker_main(void);
