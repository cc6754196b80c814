/* The output is cut into panels along its longer side. One input is cut with it; the other is shared by all panels.
 *
 * No panel can be final until the shared input has arrived. So that the GPU is not idle meanwhile, the first panels,
 * the head, are summed slice by slice as the inputs come in. The rest then stream through one at a time, each going
 * home while the next comes up. */

#include "offload/tiling.h"

#include "offload/gpu.h"
#include "support/numbers.h"

#include <math.h>

/* A PCIe 5 bus, in bytes a second. A slower one only makes the head longer than it need be. */
#define ONE_WAY_RATE 47e9
#define BOTH_WAYS_RATE 61e9

struct panels {
    bool by_rows;
    int64_t length, breadth; /* Along the cut side, and across it. */
    int64_t width;
};

static struct block panel_range(const struct panels *panels, int64_t start, int64_t end)
{
    int64_t width = smaller(end, panels->length) - start;
    return panels->by_rows ? (struct block){start, 0, width, panels->breadth}
                           : (struct block){0, start, panels->breadth, width};
}

static double modelled_seconds(const struct call *call, const struct panels *panels, int64_t head, double flop_rate)
{
    double size = (double)type_size(call_type(call));
    double share = (double)head / (double)panels->length;
    double compute = call_flops(call) / flop_rate;
    double output = size * (double)panels->length * (double)panels->breadth;
    double shared = size * (double)panels->breadth * (double)call->k;
    double cut = size * (double)panels->length * (double)call->k;
    if (!scalar_is_zero(&call->beta, call_type(call)))
        cut += output;

    double first = fmax((shared + share * cut) / ONE_WAY_RATE, share * compute);
    double up = (1 - share) * cut;
    double bus = fmax((up + output) / BOTH_WAYS_RATE, fmax(up, output) / ONE_WAY_RATE);
    /* The margin keeps compute from being the stage that the bus waits for. */
    return first + fmax(bus, 1.25 * (1 - share) * compute);
}

static int64_t best_head(const struct call *call, const struct panels *panels, double flop_rate)
{
    int64_t best = smaller(panels->width, panels->length);
    for (int64_t head = best; head < panels->length;) {
        head = smaller(head + panels->width, panels->length);
        if (modelled_seconds(call, panels, head, flop_rate) < modelled_seconds(call, panels, best, flop_rate))
            best = head;
    }
    return best;
}

void tiling_fill(struct plan *plan, double flop_rate, int64_t memory_limit)
{
    const struct call *call = plan->call;
    int64_t size = type_size(call_type(call));

    /* Kernels work on squares of 128. Under a tiny memory limit everything shrinks in proportion. */
    int64_t grain = clamp((int64_t)sqrt((double)memory_limit) / 32, 1, 128);
    int64_t least_bytes = 16 * grain * grain;
    plan->piece_bytes = clamp(plan->arena_bytes / 16, least_bytes, smaller(16 * least_bytes, SLOT_BYTES));

    struct block output = call_extent(call, ROLE_C);
    struct panels panels = {.by_rows = output.rows > 2 * output.columns};
    panels.length = panels.by_rows ? output.rows : output.columns;
    panels.breadth = panels.by_rows ? output.columns : output.rows;
    int64_t count = clamp(output.rows * output.columns * size / (4 * least_bytes), 1, 32);
    panels.width = round_up(divide_up(panels.length, count), grain);

    int64_t head = best_head(call, &panels, flop_rate);
    int64_t slices = clamp((panels.breadth + head) * call->k * size / (8 * least_bytes), 1, 32);
    int64_t depth = round_up(divide_up(call->k, slices), 4 * grain);
    int64_t summed = 0;
    for (; summed + depth < call->k; summed += depth)
        plan_compute(plan, panel_range(&panels, 0, head), (struct slice){summed, depth});

    for (int64_t start = 0; start < panels.length; start += panels.width) {
        struct block panel = panel_range(&panels, start, start + panels.width);
        plan_compute(plan, panel, start < head ? (struct slice){summed, call->k - summed} : (struct slice){0, call->k});
        plan_deliver(plan, panel);
    }
}
