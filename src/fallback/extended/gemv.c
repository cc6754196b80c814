/* gemv in half precision, or with long sums in single: the built-in kernel sums slices, which are added in double. */

#include "call/extent.h"
#include "fallback/builtin/builtin.h"
#include "fallback/extended/extended.h"

#include <string.h>

/* In reals. A widened tile of A stays in the first-level cache. */
enum { MOST_OUTPUTS = 1024, SLICE = 1024, WIDENED_REALS = 4096 };

struct work {
    const struct call *call;
    enum type type; /* Of the sums. */
    bool transposed;
    int64_t outputs, depth;
    double *partial_totals; /* For each share, where they divide the sum rather than the outputs. */
};

struct range {
    int64_t start, count;
};

static int64_t parts_of(const struct work *work)
{
    return 1 + type_is_complex(work->type);
}

static struct array x_from(const struct call *call, int64_t start)
{
    return array_of(call_vector_from(call, ROLE_X, start), call_type(call));
}

static void multiply_slice(const struct work *work, struct range outputs, struct range slice, float *sums)
{
    const struct call *call = work->call;
    _Alignas(64) float x[SLICE];
    convert((struct array){(char *)x, 1, work->type}, x_from(call, slice.start), 1, slice.count);
    struct range rows = work->transposed ? slice : outputs;
    struct range columns = work->transposed ? outputs : slice;
    bool widens = call_type(call) != work->type;
    _Alignas(64) float widened[WIDENED_REALS];
    struct call tile = {routine_for(OP_GEMV, work->type), CALL_DEFAULTS, .m = rows.count,
                        .alpha = scalar_one(work->type)};
    tile.trans_a = call->trans_a;
    for (int64_t j = 0; j < columns.count; j += tile.n) {
        tile.n = widens ? smaller(WIDENED_REALS / rows.count, columns.count - j) : columns.count;
        struct array a = array_at(array_of(call->a, call_type(call)), rows.start, columns.start + j);
        tile.a = widens ? (struct operand){(char *)widened, rows.count} : operand_of(a);
        if (widens)
            convert(array_of(tile.a, work->type), a, rows.count, tile.n);
        tile.x = (struct operand){(char *)(work->transposed ? x : x + j), 1};
        tile.y = (struct operand){(char *)(work->transposed ? sums + j : sums), 1};
        if (j > 0 && !work->transposed)
            tile.beta = tile.alpha;
        builtin_run(&tile, NULL);
    }
}

static void add_up(const struct work *work, struct range outputs, struct range terms, double *totals)
{
    int64_t reals = outputs.count * parts_of(work);
    memset(totals, 0, reals * sizeof *totals);
    /* Down a column, the kernel has a sum in each lane. Along a row, it has only one. */
    int64_t most = (work->transposed ? SLICE : SLICE / 4) / parts_of(work);
    for (int64_t done = 0; done < terms.count; done += most) {
        _Alignas(64) float sums[MOST_OUTPUTS];
        multiply_slice(work, outputs, (struct range){terms.start + done, smaller(most, terms.count - done)}, sums);
        for (int64_t i = 0; i < reals; i++)
            totals[i] += sums[i];
    }
}

static void store_outputs(const struct work *work, struct range outputs, const double *totals)
{
    const struct call *call = work->call;
    _Alignas(64) float memory[2][MOST_OUTPUTS];
    struct array sums = {(char *)memory[0], 1, work->type};
    struct array widened = {(char *)memory[1], 1, work->type};
    struct array y = array_of(call_vector_from(call, ROLE_Y, outputs.start), call_type(call));
    convert(sums, (struct array){(char *)totals, 1, parts_of(work) == 2 ? TYPE_C64 : TYPE_F64}, 1, outputs.count);
    if (!scalar_is_zero(&call->beta, work->type))
        convert(widened, y, 1, outputs.count);
    struct call axpby = {
        routine_for(OP_AXPBY, work->type), CALL_DEFAULTS,        .n = outputs.count, .x = operand_of(sums),
        .y = operand_of(widened),          .alpha = call->alpha, .beta = call->beta};
    builtin_run(&axpby, NULL);
    convert(y, widened, 1, outputs.count);
}

static void run_share_of_outputs(const void *context, int share, int shares)
{
    const struct work *work = context;
    /* Few enough columns at a time for the processor to fetch ahead in each. */
    int64_t most = work->transposed ? 16 : MOST_OUTPUTS / parts_of(work);
    int64_t end = share_start(work->outputs, share + 1, shares);
    for (int64_t start = share_start(work->outputs, share, shares); start < end; start += most) {
        struct range outputs = {start, smaller(most, end - start)};
        double totals[MOST_OUTPUTS];
        add_up(work, outputs, (struct range){0, work->depth}, totals);
        store_outputs(work, outputs, totals);
    }
}

static void run_share_of_terms(const void *context, int share, int shares)
{
    const struct work *work = context;
    int64_t start = share_start(work->depth, share, shares);
    add_up(work, (struct range){0, work->outputs},
           (struct range){start, share_start(work->depth, share + 1, shares) - start},
           work->partial_totals + (int64_t)share * MOST_OUTPUTS);
}

void multiply_by_vector(const struct cpu_routine *cpu, const struct call *call)
{
    struct work work = {call,
                        type_of_sums(call_type(call)),
                        call->trans_a == 'T' || call->trans_a == 'C',
                        vector_length(call, ROLE_Y),
                        vector_length(call, ROLE_X),
                        NULL};
    int threads = threads_for(cpu, call->m * call->n / 6);
    bool has_few_outputs = work.outputs <= (work.transposed ? 32 : MOST_OUTPUTS / parts_of(&work));
    if (threads > 1 && has_few_outputs && work.depth > work.outputs)
        work.partial_totals = calloc(threads, MOST_OUTPUTS * sizeof(double));
    if (!work.partial_totals) {
        run_in_shares(run_share_of_outputs, &work, threads);
        return;
    }
    run_in_shares(run_share_of_terms, &work, threads);
    for (int64_t share = 1; share < threads; share++)
        for (int64_t i = 0; i < work.outputs * parts_of(&work); i++)
            work.partial_totals[i] += work.partial_totals[share * MOST_OUTPUTS + i];
    store_outputs(&work, (struct range){0, work.outputs}, work.partial_totals);
    free(work.partial_totals);
}
