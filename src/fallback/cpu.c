#include "fallback/cpu.h"

#include "fallback/invoke.h"
#include "fallback/objects.h"
#include "support/message.h"

#include <stdlib.h>

struct cpu_routine cpu_find(const struct library *library, const struct routine *routine, struct convention wanted)
{
    struct cpu_routine best = {.library = library};
    for (int spelling = 0; library && spelling < SPELLING_COUNT && !cpu_accepts(&best, wanted); spelling++) {
        struct convention convention = library_convention(library, spelling);
        if (spelling == SPELLING_BARE || convention.cblas != wanted.cblas)
            continue;
        struct cpu_routine found = {library, foreign_symbol(library->handle, routine_symbol(routine, spelling).text),
                                    convention};
        if (!best.function || cpu_accepts(&found, wanted))
            best = found;
    }
    return best;
}

bool cpu_accepts(const struct cpu_routine *cpu, struct convention convention)
{
    return cpu->function && cpu->convention.cblas == convention.cblas && cpu->convention.wide == convention.wide;
}

static bool fits_32_bits(const struct call *call)
{
    for (int i = 0; i < ARG_LDA - ARG_M; i++)
        if (call->sizes[i] != (int32_t)call->sizes[i])
            return false;
    for (int role = 0; role < ROLE_COUNT; role++)
        if (call->operands[role].stride != (int32_t)call->operands[role].stride)
            return false;
    return true;
}

void cpu_run(const struct cpu_routine *cpu, const struct call *call)
{
    if (!cpu->function || !(cpu->convention.wide || fits_32_bits(call))) {
        message("no CPU library can run this call of %s; install OpenBLAS", call->routine->name);
        abort();
    }
    invoke(cpu->function, cpu->convention, call);
}
