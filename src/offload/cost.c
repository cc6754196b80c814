/* The rates are those of a current server with a PCIe 5 card. model.c corrects them by measurement. */

#include "offload/cost.h"

#include <math.h>

#define CORE_FLOP_RATE 55e9 /* In double precision. */
#define PLAIN_FLOP_RATE 10e9
#define CORE_MEMORY_RATE 8e9
#define MEMORY_RATE 50e9
#define FLOPS_FOR_A_THREAD 1e6 /* Libraries give a call no more threads than it has such shares. */
#define THREAD_START_SECONDS 1.5e-6

#define BUS_RATE 46e9
#define PINNING_RATE 15e9
#define LAUNCH_SECONDS 70e-6
#define WAKING_SECONDS 150e-6     /* Of the copy threads, which the caller does not wait for in a small call. */
#define SOLVE_STEP_SECONDS 0.4e-6 /* For each line of a triangle. */

static double stored_bytes(const struct call *call, enum role role)
{
    struct block extent = call_extent(call, role);
    double bytes = (double)extent.rows * (double)extent.columns * (double)type_size(call_type(call));
    return call_mask(call, role).uplo ? bytes / 2 : bytes;
}

static double footprint(const struct call *call)
{
    return stored_bytes(call, ROLE_A) + stored_bytes(call, ROLE_B) + stored_bytes(call, ROLE_C);
}

static double traffic(const struct call *call)
{
    return footprint(call) + (call_reads_output(call) ? stored_bytes(call, call_output(call)) : 0);
}

double cost_core_rate(enum type type, int threads)
{
    return (threads ? CORE_FLOP_RATE : PLAIN_FLOP_RATE) * (type_is_double(type) ? 1 : 2);
}

double cost_of_crossing(double bytes, int copy_threads)
{
    double shared = WAKING_SECONDS + bytes / fmin(fmax(copy_threads * CORE_MEMORY_RATE, PINNING_RATE), BUS_RATE);
    return fmin(shared, bytes / CORE_MEMORY_RATE);
}

double cost_on_cpu(const struct call *call, int threads, double slowness)
{
    double flops = call_flops(call);
    double rate = cost_core_rate(call_type(call), threads);

    /* Threads share out the output's independent lines, never the sum. */
    struct block output = call_extent(call, call_output(call));
    double shares = !call_is_in_place(call) ? (double)output.rows * (double)output.columns / 1024
                                            : (double)(call->side == 'L' ? call->n : call->m) / 8;
    double busy = fmax(fmin(threads, fmin(flops / FLOPS_FOR_A_THREAD, shares)), 1);
    return slowness * flops / (busy * rate) + traffic(call) / fmin(2 * busy * CORE_MEMORY_RATE, MEMORY_RATE) +
           busy * THREAD_START_SECONDS;
}

double cost_on_gpu(const struct call *call, double flop_rate, int copy_threads, int64_t memory_limit)
{
    /* Cut into so many parts along each of three sides, a call sends each operand that many times. */
    double cuts = memory_limit ? fmax(sqrt(footprint(call) / (double)memory_limit), 1) : 1;
    double bus = cost_of_crossing(traffic(call) * cuts, copy_threads);
    double compute = call_flops(call) / flop_rate;
    if (call->routine->operation == OP_TRSM)
        compute += (double)call_depth(call) * SOLVE_STEP_SECONDS;
    return LAUNCH_SECONDS * cuts * cuts * cuts + fmax(bus, compute) + 0.2 * fmin(bus, compute);
}
