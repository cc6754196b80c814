/* What report.c gathers and print.c writes out. */
#pragma once

#include "call/routine.h"
#include "report/reason.h"

#include <stdio.h>

struct tally {
    _Atomic int64_t calls[2]; /* On the CPU, then on the GPU. */
    _Atomic int64_t nanoseconds[2];
    _Atomic(const char *) library;
    _Atomic int64_t bytes_up, bytes_down, bytes_reused;
    _Atomic int64_t nanoseconds_saved;
    _Atomic int64_t reasons[REASON_COUNT], nanoseconds_by_reason[REASON_COUNT];
};

void print_table(FILE *file, const struct tally tallies[ROUTINE_COUNT], const char *gpu);
void print_json(FILE *file, const struct tally tallies[ROUTINE_COUNT], const char *gpu);
