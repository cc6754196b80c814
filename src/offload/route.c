#include "offload/route.h"

#include "blaslift.h"
#include "call/level3.h"
#include "offload/lift.h"
#include "offload/model.h"
#include "offload/startup.h"
#include "support/clock.h"
#include "support/settings.h"
#include "support/shield.h"

#include <math.h>

/* A product of this many terms takes a CPU core about as long as the shortest trip to a GPU. */
#define SHORTEST_TRIP (INT64_C(1) << 21)

/* A lifted call leaves the caches cold and the CPU library's threads displaced, which the next call pays for. */
#define DISTURBANCE_SECONDS 20e-6

static _Atomic int64_t lifted_calls;

/* What the GPU would have saved had it been running. */
static _Atomic double seconds_forgone;

/* The estimated work of the calls that hold the GPU or wait for it. */
static _Atomic int64_t nanoseconds_queued;

/* What may be lost to trying the side that looks slower: a small share of the time spent and the time saved. */
static _Atomic double seconds_to_risk;

int64_t blaslift_lifted_calls(void)
{
    return lifted_calls;
}

/* All but gemm have two sizes, one of which counts twice. Where that one is huge, moving the square costs more than the
 * few operations on it. */
static uint64_t least_volume(const struct routine *routine)
{
    return routine->operation == OP_GEMM ? SHORTEST_TRIP : SHORTEST_TRIP / 512;
}

uint64_t route_small_volume(const struct routine *routine)
{
    if (!routine_can_be_lifted(routine) || settings()->offload == OFFLOAD_NEVER)
        return UINT32_MAX;
    return settings()->offload == OFFLOAD_ALWAYS ? 0 : least_volume(routine);
}

bool route_is_open(void)
{
    return settings()->offload != OFFLOAD_NEVER && gpu_state() <= GPU_READY;
}

static bool is_small(const struct call *call)
{
    struct block output = call_extent(call, call_output(call));
    int64_t terms = 0;
    return !__builtin_mul_overflow(output.rows, output.columns, &terms) &&
           !__builtin_mul_overflow(terms, call_depth(call), &terms) &&
           (terms < SHORTEST_TRIP || call_volume(call) < least_volume(call->routine));
}

static enum reason when_ready(enum reason reason)
{
    enum gpu_state state = gpu_state();
    return state == GPU_READY ? reason : gpu_state_reason(state);
}

static double saving_of(const struct estimate *estimate)
{
    return estimate->seconds[ON_CPU] - estimate->seconds[ON_GPU];
}

static void start_if_it_pays(const struct call *call, const struct cpu_routine *cpu, struct estimate *estimate)
{
    /* Beside a call this long the measurement is lost in the noise, and a wrong guess is not. */
    if (estimate->seconds[ON_CPU] > model_start_seconds() && model_calibrate(cpu, call_type(call)))
        *estimate = model_estimate(call, cpu);
    /* Closing the GPU at exit costs about half as much again, and the estimate may be high. */
    if (saving_of(estimate) > 2.5 * model_start_seconds())
        gpu_start_here();
    else if (seconds_forgone + saving_of(estimate) > model_start_seconds())
        gpu_start_in_background();
}

/* Estimates can be off severalfold, so a kind of call that keeps coming gets ever rarer tries on the other side. */
static bool is_worth_a_try(const struct estimate *estimate, enum side other)
{
    int here = estimate->measurements[!other];
    int there = estimate->measurements[other];
    double loss = estimate->seconds[other] - estimate->seconds[!other];
    bool due = there % FAIR_TRIAL != 0 || here >= 2 + 2 * (int64_t)there * there;
    bool could_win = estimate->hoped[other] < (there < FAIR_TRIAL ? 1.5 : 1) * estimate->seconds[!other];
    if (!due || here < 2 || !could_win || loss > seconds_to_risk)
        return false;
    seconds_to_risk = seconds_to_risk - fmax(loss, 0);
    return true;
}

static enum reason choose_by_cost(const struct call *call, const struct cpu_routine *cpu, struct estimate *estimate)
{
    *estimate = model_estimate(call, cpu);
    if (gpu_state() == GPU_COLD && saving_of(estimate) > 0)
        start_if_it_pays(call, cpu, estimate);

    /* The CPU is the safe side, the more so while its time is a guess. */
    double margin = estimate->measurements[ON_CPU] && estimate->measurements[ON_GPU] > 1 ? 0.9 : 0.8;
    enum side side =
        estimate->seconds[ON_GPU] + DISTURBANCE_SECONDS < margin * estimate->seconds[ON_CPU] ? ON_GPU : ON_CPU;
    if (gpu_state() != GPU_READY)
        return side == ON_GPU ? when_ready(REASON_GPU_FASTER) : REASON_CPU_FASTER;
    if (nanoseconds_queued > 0 && (double)nanoseconds_queued / SECOND > saving_of(estimate))
        return side == ON_GPU ? REASON_BUSY : REASON_CPU_FASTER;
    if (is_worth_a_try(estimate, !side))
        return side == ON_GPU ? REASON_TRIED_CPU : REASON_TRIED_GPU;
    return side == ON_GPU ? REASON_GPU_FASTER : REASON_CPU_FASTER;
}

struct decision {
    enum reason reason;
    struct estimate estimate; /* If the cost decided. */
    bool learns;
    int64_t nanoseconds; /* Expected on the GPU. */
};

static void decide(struct decision *decision, const struct call *call, const struct cpu_routine *cpu)
{
    enum offload_mode mode = settings()->offload;
    if (mode != OFFLOAD_ALWAYS && is_small(call)) {
        decision->reason = REASON_SMALL;
    } else if (mode == OFFLOAD_NEVER) {
        decision->reason = REASON_DISABLED;
    } else if (call_volume(call) == 0 || scalar_is_zero(&call->alpha, call_type(call))) {
        decision->reason = REASON_NO_PRODUCT;
    } else {
        struct shield shield;
        shield_raise(&shield);
        if (mode == OFFLOAD_ALWAYS) {
            gpu_start_here();
            gpu_await_start();
            decision->reason = when_ready(REASON_FORCED);
        } else {
            decision->reason = choose_by_cost(call, cpu, &decision->estimate);
            decision->nanoseconds = (int64_t)(fmin(decision->estimate.seconds[ON_GPU], 1e6) * SECOND);
            /* A call that shares the cores with the GPU's start is not at its usual speed. */
            decision->learns = decision->reason != REASON_STARTING;
        }
        shield_lower(&shield);
    }
}

static void learn(const struct estimate *estimate, enum side side, int64_t nanoseconds)
{
    struct shield shield;
    shield_raise(&shield);
    double seconds = (double)nanoseconds / SECOND;
    model_learn(estimate, side, seconds);
    if (side == ON_CPU && gpu_state() == GPU_COLD)
        seconds_forgone = seconds_forgone + fmax(seconds - estimate->seconds[ON_GPU], 0);
    seconds_to_risk = seconds_to_risk + 0.02 * seconds + (side == ON_GPU ? 0.05 * fmax(saving_of(estimate), 0) : 0);
    shield_lower(&shield);
}

void route_run(const struct call *call, const struct cpu_routine *cpu)
{
    int64_t arrived = clock_now();
    struct call by_columns = call_in_column_major(call);
    struct decision decision = {0};
    decide(&decision, &by_columns, cpu);
    enum side side = decision.reason <= REASON_TRIED_GPU ? ON_GPU : ON_CPU;
    struct outcome outcome = {.lifted = side == ON_GPU, .reason = decision.reason};

    int64_t began = clock_now();
    if (side == ON_GPU) {
        decision.learns &= atomic_fetch_add(&nanoseconds_queued, decision.nanoseconds) == 0;
        lift(&by_columns, cpu, &outcome);
        nanoseconds_queued -= decision.nanoseconds;
        lifted_calls += outcome.lifted;
    } else {
        cpu_run(cpu, call);
    }
    int64_t ended = clock_now();

    if (decision.learns && outcome.reason == decision.reason)
        learn(&decision.estimate, side, ended - began);
    outcome.nanoseconds = ended - arrived;
    report_timed(call, &outcome);
}
