/* Runs call records on a CPU library. */
#pragma once

#include "call/call.h"
#include "fallback/library.h"

struct cpu_routine {
    const struct library *library;
    const void *function;
    struct convention convention;
};

/* The library's function for a routine, in the wanted convention where it has that. Needs a shield. */
struct cpu_routine cpu_find(const struct library *library, const struct routine *routine, struct convention wanted);

/* Whether a caller can jump to the function with its arguments as they are. */
bool cpu_accepts(const struct cpu_routine *cpu, struct convention convention);

/* Runs a call of the routine, valid or not. The program's error handler may leave by longjmp, and the library raises
 * the program's floating-point flags: hold no lock and no shield. */
void cpu_run(const struct cpu_routine *cpu, const struct call *call);
