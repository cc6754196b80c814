/* malloc returns blocks of about 100 KiB to the kernel as soon as they are freed, and faulting them in again takes
 * longer than the products that need them. So each thread's last block is kept, in a place that outlives the thread. */

#include "support/scratch.h"

#include "support/numbers.h"

#include <stdatomic.h>
#include <stdlib.h>

/* malloc itself learns to keep larger blocks. */
#define LARGEST_KEPT MIB

enum { SHELVES = 64 };

struct scratch {
    size_t bytes;
    _Alignas(SCRATCH_ALIGNMENT) char memory[];
};

static _Atomic(struct scratch *) *own_place(enum scratch_use use)
{
    static struct {
        _Alignas(SCRATCH_ALIGNMENT) _Atomic(struct scratch *) places[SCRATCH_USES];
    } shelves[SHELVES];
    static atomic_uint threads;
    static _Thread_local unsigned number;
    if (!number)
        number = ++threads;
    return &shelves[number % SHELVES].places[use];
}

void *scratch_take(enum scratch_use use, size_t bytes)
{
    struct scratch *scratch = atomic_exchange(own_place(use), NULL);
    if (scratch && scratch->bytes >= bytes)
        return scratch->memory;
    free(scratch);
    bytes = round_up((int64_t)bytes, SCRATCH_ALIGNMENT);
    if (!(scratch = aligned_alloc(SCRATCH_ALIGNMENT, sizeof *scratch + bytes)))
        return NULL;
    scratch->bytes = bytes;
    return scratch->memory;
}

void scratch_give_back(enum scratch_use use, void *memory)
{
    if (!memory)
        return;
    struct scratch *scratch = (struct scratch *)((char *)memory - offsetof(struct scratch, memory));
    free(scratch->bytes > LARGEST_KEPT ? scratch : atomic_exchange(own_place(use), scratch));
}
