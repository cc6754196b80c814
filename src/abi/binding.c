#include "abi/binding.h"

#include "fallback/chosen.h"
#include "fallback/own.h"
#include "offload/route.h"
#include "report/report.h"
#include "support/shield.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

extern const char blaslift_enter[];

static void publish(const struct binding *binding)
{
    /* Without memory, the next call works the binding out again. */
    struct binding *copy = malloc(sizeof *copy);
    if (!copy)
        return;
    *copy = *binding;
    _Atomic(const struct binding *) *head = (void *)((char *)binding->entry + binding->entry->slot_offset);
    while (!atomic_compare_exchange_weak(head, &copy->next, copy))
        continue;
}

/* A name without an underscore is BLAS only where the usual spelling stands beside it. */
static bool is_unrelated(const struct binding *binding, const void *function)
{
    return function && binding->entry->spelling == SPELLING_BARE &&
           !object_defines(function, routine_symbol(binding->routine, SPELLING_FORTRAN).text);
}

static void choose_cpu_routine(struct binding *binding, const struct caller *caller, struct own_function own)
{
    enum spelling spelling = binding->entry->spelling;
    const struct library *own_library = own.address ? library_at(own.address) : NULL;
    binding->convention = library_convention(own_library, spelling);
    binding->unseen = caller->is_cblas_wrapper;

    /* A 32-bit library reads a 64-bit caller's integers correctly, but the reverse is not so: look again whenever a
     * library arrives that could be the hidden caller. */
    if (own.guessed && binding->convention.wide && spellings[spelling].bits == 0)
        binding->good_until = objects_loaded();

    const struct library *library = library_configured();
    if (own_library && (!library || binding->unseen)) {
        binding->cpu = (struct cpu_routine){own_library, own.address, binding->convention};
        return;
    }
    if (!library)
        library = own_library_of(caller);
    binding->cpu = cpu_find(library ? library : library_installed(), binding->routine, binding->convention);
}

static void choose_target(struct binding *binding)
{
    if (cpu_accepts(&binding->cpu, binding->convention))
        binding->direct = binding->cpu.function;
    binding->small_volume = route_small_volume(binding->routine);

    if (!binding->direct || binding->good_until || (report_is_watching() && !binding->unseen))
        binding->target = blaslift_enter;
    else if (binding->unseen)
        binding->target = binding->direct;
    else
        binding->target = (const char *)binding->entry + binding->entry->gate_offset;
}

void binding_make(struct binding *binding, const struct entry *entry, const void *return_address)
{
    struct shield shield;
    shield_raise(&shield);

    struct caller caller = caller_at(return_address);
    *binding = (struct binding){.callers_start = caller.start,
                                .callers_length = caller.end - caller.start,
                                .entry = entry,
                                .routine = &routines[entry->routine]};
    struct own_function own = own_function(&caller, routine_symbol(binding->routine, entry->spelling).text);

    /* A probe can come back here through the library's own wrappers, before anything is known about it. */
    bool inside_probe = own.address && library_is_probing();
    if (inside_probe || is_unrelated(binding, own.address)) {
        binding->target = binding->direct = own.address;
        binding->unseen = true;
    } else {
        if (!own.address && entry->spelling == SPELLING_BARE)
            own = own_function(&caller, routine_symbol(binding->routine, SPELLING_FORTRAN).text);
        choose_cpu_routine(binding, &caller, own);
        choose_target(binding);
    }
    if (!inside_probe)
        publish(binding);

    dlerror(); /* The program must not find the failed look-ups there. */
    shield_lower(&shield);
}
