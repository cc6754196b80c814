#include "offload/startup.h"

#include "fallback/objects.h"
#include "loader/load.h"
#include "offload/context.h"
#include "offload/workers.h"
#include "report/report.h"
#include "support/clock.h"
#include "support/cores.h"
#include "support/forks.h"
#include "support/message.h"
#include "support/settings.h"
#include "support/threads.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define LONGEST_START (20 * SECOND)

/* More threads than this add nothing to a bus's worth of copying. */
enum { ENOUGH_COPY_THREADS = 16 };

atomic_bool gpu_closing;

static _Atomic(enum gpu_state) state, solver_state;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static struct device_table table;
static struct gpu gpu;
static struct visit visit; /* The borrower's. */
static _Atomic int64_t start_deadline, start_nanoseconds;
static _Thread_local bool has_the_gpu; /* This thread is starting it, or has the turn. */

enum gpu_state gpu_state(void)
{
    return state;
}

enum reason gpu_state_reason(enum gpu_state from)
{
    static const enum reason reasons[] = {
        [GPU_COLD] = REASON_NOT_STARTED, [GPU_STARTING] = REASON_STARTING, [GPU_READY] = REASON_GPU_FAULT,
        [GPU_ABSENT] = REASON_NO_GPU,    [GPU_BROKEN] = REASON_GPU_FAULT,  [GPU_FORKED] = REASON_FORKED,
        [GPU_EXITING] = REASON_EXITING,
    };
    return reasons[from];
}

void gpu_await_start(void)
{
    while ((state == GPU_STARTING || solver_state == GPU_STARTING) && !has_the_gpu && clock_now() < start_deadline)
        clock_sleep(200 * MICROSECOND);
}

static void after_fork_in_child(void)
{
    if (state != GPU_ABSENT)
        state = solver_state = GPU_FORKED;
}

/* The vendor libraries tear themselves down in exit handlers, so no thread may be inside them by then. */
void blaslift_prepare_exit(void)
{
    if (state == GPU_FORKED || has_the_gpu)
        return;
    gpu_closing = true;
    atomic_compare_exchange_strong(&state, &(enum gpu_state){GPU_COLD}, GPU_EXITING);
    gpu_await_start();
    pthread_mutex_lock(&turn);
    if (state == GPU_READY)
        state = GPU_EXITING;
    pthread_mutex_unlock(&turn);
}

/* For an exit that abi/exit.c does not see. Handlers run newest first, so this one is registered again after each
 * step that may add the vendor's. */
static bool may_continue(void)
{
    atexit(blaslift_prepare_exit);
    return !gpu_closing;
}

static int choose_device(void)
{
    const struct settings *chosen = settings();
    for (int i = 0; i < chosen->device_count; i++)
        if (chosen->devices[i] >= table.device_count) {
            message("BLASLIFT_DEVICES lists device %d, but the devices are 0 to %d; using the default",
                    chosen->devices[i], table.device_count - 1);
            return 0;
        }
    return chosen->devices[0];
}

int gpu_copy_threads(void)
{
    return (int)smaller(usable_cores(), settings()->threads ? settings()->threads : ENOUGH_COPY_THREADS);
}

static enum gpu_state load_and_open(void)
{
    struct load_problem problem;
    if (!device_table_load(&table, &problem, may_continue)) {
        if (gpu_closing)
            return GPU_EXITING;
        report_gpu("none (%s)", problem.text);
        return GPU_ABSENT;
    }
    int threads = gpu_copy_threads();
    if (!gpu_open(&gpu, &table, choose_device(), threads == 1)) {
        report_gpu("%s device %d is unusable (%s)", table.release->name, gpu.device, gpu.problem);
        return GPU_ABSENT;
    }
    if (!may_continue())
        return GPU_EXITING;
    workers_start(threads);
    report_gpu("%s device %d, %d copy threads", table.release->name, gpu.device, workers_count());
    return GPU_READY;
}

static enum gpu_state load_solver(void)
{
    struct load_problem problem;
    if (may_continue() && device_table_load_solver(&table, &problem, may_continue))
        return GPU_READY;
    if (gpu_closing)
        return GPU_EXITING;
    report_gpu("%s device %d, without a solver (%s)", table.release->name, gpu.device, problem.text);
    return GPU_ABSENT;
}

/* Takes the state that has been claimed: the GPU's or its solver's. */
static void *run_start(void *claimed)
{
    sigset_t mask = signals_block();
    forks_hold();
    has_the_gpu = true;
    int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    enum gpu_state reached = claimed == &state ? load_and_open() : load_solver();
    if (reached == GPU_READY && claimed == &state)
        start_nanoseconds = larger(clock_read(CLOCK_THREAD_CPUTIME_ID) - began, 1);
    has_the_gpu = false;
    signals_restore(&mask);
    *(_Atomic(enum gpu_state) *)claimed = reached;
    forks_allow();
    return NULL;
}

/* What C++ compilers call for a thread_local's destructor. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);

static void before_main_thread_exits(void *unused)
{
    (void)unused;
    blaslift_prepare_exit();
}

/* A return from main does not pass through abi/exit.c, but runs these before any exit handler. Only the main thread
 * can ask for that, and it may never make a call. */
__attribute__((constructor)) static void watch_main_thread(void)
{
    if (gettid() == getpid())
        __cxa_thread_atexit_impl(before_main_thread_exits, NULL, &table);
}

static void watch_process(void)
{
    pthread_atfork(NULL, NULL, after_fork_in_child);
    atexit(blaslift_prepare_exit);
}

static void start(_Atomic(enum gpu_state) *which, bool here)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_process);
    if (*which != GPU_COLD)
        return;
    start_deadline = clock_now() + LONGEST_START;
    if (!atomic_compare_exchange_strong(which, &(enum gpu_state){GPU_COLD}, GPU_STARTING))
        return;
    if (here && stack_has_room())
        run_start((void *)which);
    else if (!thread_start("blaslift-start", run_start, (void *)which))
        *which = GPU_COLD;
}

void gpu_start_here(void)
{
    start(&state, true);
}

/* Once its own threads are out of BLAS, a program that uses the GPU itself may reset it, and any program may exit from
 * any thread. abi/exit.c does not hear of that where it was loaded after the C library. */
void gpu_start_in_background(void)
{
    start(&state, device_driver_is_loaded() || foreign_symbol(RTLD_DEFAULT, "exit"));
}

enum gpu_state gpu_solver_state(void)
{
    return solver_state;
}

void gpu_start_solver(void)
{
    if (state == GPU_READY)
        start(&solver_state, true);
}

bool gpu_has_started(void)
{
    return start_nanoseconds > 0;
}

int64_t gpu_start_nanoseconds(void)
{
    return start_nanoseconds;
}

double gpu_flop_rate(enum type type)
{
    return gpu.flop_rate[type_is_double(type)];
}

static void note_problem(bool for_good)
{
    if (gpu.problem[0])
        report_gpu("%s device %d %s (%s)", table.release->name, gpu.device,
                   for_good ? "failed for good" : "had an error", gpu.problem);
    if (for_good)
        state = GPU_BROKEN;
}

static void end_turn(void)
{
    context_leave(&gpu, &visit);
    has_the_gpu = false;
    pthread_mutex_unlock(&turn);
}

/* Without an answer about a reset, the streams cannot be touched to learn whether the error is sticky. */
static bool prepare(void)
{
    for (int tries = 0; tries < 2; tries++) {
        if (tries > 0)
            context_leave(&gpu, &visit);
        enum gpu_health health = context_enter(&gpu, &visit) ? gpu_health(&gpu) : GPU_SILENT;
        if (health == GPU_INTACT)
            return true;
        if (health == GPU_RESET) {
            sigset_t mask = signals_block();
            bool reopened = gpu_reopen(&gpu);
            signals_restore(&mask);
            return reopened;
        }
    }
    return false;
}

static bool begin_turn(void)
{
    if (state != GPU_READY || has_the_gpu)
        return false;
    pthread_mutex_lock(&turn);
    if (gpu_closing)
        state = GPU_EXITING;
    if (state != GPU_READY) {
        pthread_mutex_unlock(&turn);
        return false;
    }
    has_the_gpu = true;
    if (prepare()) {
        gpu.problem[0] = '\0';
        return true;
    }
    note_problem(true);
    end_turn();
    return false;
}

struct loan {
    void (*work)(struct gpu *gpu, void *context);
    void *context;
    struct outcome *outcome;
};

static void *run_loan(void *argument)
{
    const struct loan *loan = argument;
    if (!begin_turn()) {
        outcome_give_up(loan->outcome, gpu_state_reason(state));
        return NULL;
    }
    loan->work(&gpu, loan->context);
    if (!loan->outcome->lifted) {
        bool broken = !gpu_drain(&gpu);
        note_problem(broken);
        if (broken)
            outcome_give_up(loan->outcome, REASON_GPU_FAULT);
    }
    end_turn();
    return NULL;
}

void gpu_lend(void (*work)(struct gpu *gpu, void *context), void *context, struct outcome *outcome)
{
    if (!run_with_room(run_loan, &(struct loan){work, context, outcome}))
        outcome_give_up(outcome, REASON_HOST_MEMORY);
}

bool gpu_try_borrow_threads(void)
{
    if (has_the_gpu)
        return false;
    /* Or an exit from a signal handler would wait for this very thread. */
    has_the_gpu = true;
    has_the_gpu = pthread_mutex_trylock(&turn) == 0;
    return has_the_gpu;
}

void gpu_give_back_threads(void)
{
    pthread_mutex_unlock(&turn);
    has_the_gpu = false;
}
