#include "offload/faulting.h"

#include <sys/mman.h>
#include <unistd.h>

/* Linux 5.14 has it, and headers from glibc 2.35. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

static int64_t address_of(const struct call *call, int64_t row, int64_t column)
{
    return (intptr_t)operand_at(call->c, call_type(call), row, column);
}

static int64_t end_of(const struct call *call)
{
    return address_of(call, call_extent(call, ROLE_C).rows, call->n - 1);
}

static void *page_of(int64_t address)
{
    return (void *)(address - address % sysconf(_SC_PAGESIZE));
}

/* A failure leaves the faults to the downloads. */
static void populate(int64_t start, int64_t end)
{
    if (start < end)
        madvise(page_of(start), end - (int64_t)page_of(start), MADV_POPULATE_WRITE);
}

static void populate_part(const struct batch *batch, int part)
{
    const struct faulting *faulting = (const struct faulting *)batch;
    const struct call *call = faulting->call;
    struct mask mask = call_mask(call, ROLE_C);
    int64_t first = address_of(call, 0, 0);

    /* In the order of the downloads, which take a lower triangle from its last column. */
    int64_t page = faulting->submitted - batch->parts + part;
    int64_t page_start = (first / HUGE_PAGE + (mask.uplo == 'L' ? faulting->pages - 1 - page : page)) * HUGE_PAGE;
    int64_t start = larger(page_start, first);
    int64_t end = smaller(page_start + HUGE_PAGE, end_of(call));

    int64_t column_bytes = call->c.stride * type_size(call_type(call));
    if (!mask.uplo || column_bytes < 16 * KIB) {
        populate(start, end);
        return;
    }
    for (int64_t column = (start - first) / column_bytes; column <= (end - 1 - first) / column_bytes; column++) {
        struct block run = mask_trim(mask, (struct block){0, column, call->n, 1});
        populate(larger(start, address_of(call, run.row, column)),
                 smaller(end, address_of(call, run.row + run.rows, column)));
    }
}

void faulting_begin(struct faulting *faulting, const struct call *call)
{
    *faulting = (struct faulting){.batch.run = populate_part, .call = call};
    int64_t rows = call_extent(call, ROLE_C).rows;
    if (call_reads_output(call) || end_of(call) - address_of(call, 0, 0) < HUGE_PAGE || 8 * rows < 7 * call->c.stride)
        return;
    /* The diagonal belongs to every output. */
    unsigned char resident = 1;
    if (mincore(page_of(address_of(call, rows / 2, call->n / 2)), 1, &resident) == 0 && !(resident & 1))
        faulting->pages = (end_of(call) - 1) / HUGE_PAGE - address_of(call, 0, 0) / HUGE_PAGE + 1;
}

bool faulting_advance(struct faulting *faulting)
{
    if (faulting->submitted == faulting->pages || !batch_is_done(&faulting->batch))
        return false;
    faulting->batch.parts = (int)smaller(faulting->pages - faulting->submitted, MOST_FAULTING_PARTS);
    faulting->submitted += faulting->batch.parts;
    workers_submit(&faulting->batch);
    return true;
}
