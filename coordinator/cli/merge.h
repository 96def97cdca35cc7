// The `bfarm merge-reports` command.
#pragma once

int merge_reports_main(int argc, char **argv);
