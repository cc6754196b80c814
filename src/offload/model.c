#include "offload/model.h"

#include "call/level3.h"
#include "offload/startup.h"

#include <math.h>

#define CORE_FLOP_RATE 40e9 /* In double precision. */
#define GPU_FLOP_RATE 20e12 /* Until the GPU has started. */
#define BUS_RATE 30e9
#define THREAD_COPY_RATE 5e9
#define GPU_LATENCY 100e-6

static _Atomic double cpu_correction = 1;

struct estimate model_estimate(const struct call *call, const struct cpu_routine *cpu)
{
    enum type type = call_type(call);
    double flops = call_flops(call);
    double bytes = 0;
    for (int role = 0; role < MATRIX_ROLES; role++) {
        struct block extent = call_extent(call, role);
        int crossings = role == ROLE_C && !scalar_is_zero(&call->beta, type) ? 2 : 1;
        bytes += crossings * (double)extent.rows * (double)extent.columns * (double)type_size(type);
    }
    double threads = fmax(library_threads(cpu->library), 1);
    double cpu_rate = threads * CORE_FLOP_RATE * (type_is_double(type) ? 1 : 2);
    double gpu_rate = gpu_state() == GPU_READY ? gpu_flop_rate(type) : GPU_FLOP_RATE;
    return (struct estimate){.cpu_seconds = cpu_correction * flops / cpu_rate,
                             .gpu_seconds =
                                 GPU_LATENCY + flops / gpu_rate + bytes / fmin(BUS_RATE, threads * THREAD_COPY_RATE)};
}

void model_learn_cpu(const struct estimate *estimate, double seconds)
{
    /* Short calls mostly measure the library's overheads. */
    if (seconds > 1e-3 && estimate->cpu_seconds > estimate->gpu_seconds)
        cpu_correction = cpu_correction * sqrt(fmin(seconds / estimate->cpu_seconds, 4));
}
