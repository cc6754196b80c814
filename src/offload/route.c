#include "offload/route.h"

#include "blaslift.h"
#include "call/extent.h"
#include "offload/lift.h"
#include "offload/model.h"
#include "offload/startup.h"
#include "support/clock.h"
#include "support/settings.h"
#include "support/shield.h"

#define START_SECONDS 0.4

/* What the GPU would have saved had it been running. */
static _Atomic double seconds_forgone;

static _Atomic int64_t lifted_calls;

int64_t blaslift_lifted_calls(void)
{
    return lifted_calls;
}

bool route_can_lift(const struct routine *routine)
{
    return routine->operation == OP_GEMM;
}

uint64_t route_small_volume(const struct routine *routine)
{
    if (!route_can_lift(routine))
        return UINT32_MAX;
    /* A call of this volume takes a CPU core about as long as the shortest trip to a GPU. */
    const uint64_t shortest_trip = UINT64_C(1) << 20;
    return settings()->offload == OFFLOAD_ALWAYS ? 0 : shortest_trip;
}

static bool is_small(const struct call *call)
{
    return call_volume(call) < route_small_volume(call->routine);
}

bool route_is_open(void)
{
    return settings()->offload != OFFLOAD_NEVER && gpu_state() <= GPU_READY;
}

static enum reason when_ready(enum reason reason)
{
    enum gpu_state state = gpu_state();
    return state == GPU_READY ? reason : gpu_state_reason(state);
}

static enum reason choose_by_cost(const struct estimate *estimate)
{
    double saving = estimate->cpu_seconds - estimate->gpu_seconds;
    if (saving <= 0)
        return REASON_CPU_FASTER;
    if (gpu_state() == GPU_COLD) {
        seconds_forgone = seconds_forgone + saving;
        if (saving > 2 * START_SECONDS)
            gpu_start_here();
        else if (seconds_forgone > START_SECONDS)
            gpu_start_in_background();
    }
    return when_ready(REASON_GPU_FASTER);
}

/* Fills in the estimate if the cost decided. */
static enum reason choose(const struct call *call, const struct cpu_routine *cpu, struct estimate *estimate)
{
    if (is_small(call))
        return REASON_SMALL;
    if (settings()->offload == OFFLOAD_NEVER)
        return REASON_DISABLED;
    if (call_volume(call) == 0 || scalar_is_zero(&call->alpha, call_type(call)))
        return REASON_NO_PRODUCT;

    struct shield shield;
    shield_raise(&shield);
    enum reason reason;
    if (settings()->offload == OFFLOAD_ALWAYS) {
        gpu_start_here();
        gpu_await_start();
        reason = when_ready(REASON_FORCED);
    } else {
        *estimate = model_estimate(call, cpu);
        reason = choose_by_cost(estimate);
    }
    shield_lower(&shield);
    return reason;
}

void route_run(const struct call *call, const struct cpu_routine *cpu)
{
    int64_t began = clock_now();
    struct call by_columns = call_in_column_major(call);
    struct estimate estimate = {0};
    struct outcome outcome = {.reason = choose(&by_columns, cpu, &estimate)};
    outcome.lifted = outcome.reason == REASON_GPU_FASTER || outcome.reason == REASON_FORCED;
    if (outcome.lifted)
        lift(&by_columns, cpu, &outcome);
    else
        cpu_run(cpu, call);
    outcome.nanoseconds = clock_now() - began;
    if (outcome.lifted)
        lifted_calls++;

    if (outcome.reason == REASON_NOT_STARTED || outcome.reason == REASON_CPU_FASTER) {
        struct shield shield;
        shield_raise(&shield);
        model_learn_cpu(&estimate, (double)outcome.nanoseconds / SECOND);
        shield_lower(&shield);
    }
    report_timed(call, &outcome);
}
