// A service's jobs and the lines of their logs, on standard output.
#pragma once

#include <jansson.h>

void print_json_line(const json_t *value);
// Takes one job, or an array of them.
void print_job_table(const json_t *jobs);
void print_job_state(const json_t *job);
void print_log_line(const json_t *line);
