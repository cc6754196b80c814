#include "offload/startup.h"

#include "loader/load.h"
#include "offload/workers.h"
#include "report/report.h"
#include "support/clock.h"
#include "support/cores.h"
#include "support/message.h"
#include "support/settings.h"
#include "support/shield.h"

#include <stdlib.h>
#include <unistd.h>

#define LONGEST_START (20 * SECOND)

/* More threads than this add nothing to a bus's worth of copying. */
enum { ENOUGH_COPY_THREADS = 16 };

atomic_bool gpu_closing;

static _Atomic(enum gpu_state) state;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static struct device_table table;
static struct gpu gpu;
static _Atomic int64_t start_nanoseconds;
static _Thread_local bool inside_vendor_code;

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
    for (int64_t began = clock_now();
         state == GPU_STARTING && !inside_vendor_code && clock_now() - began < LONGEST_START;)
        clock_sleep(200 * MICROSECOND);
}

static void after_fork_in_child(void)
{
    if (state != GPU_ABSENT)
        state = GPU_FORKED;
}

/* The vendor libraries tear themselves down in exit handlers, so no thread may be inside them by then. */
static void before_exit(void)
{
    if (state == GPU_FORKED || inside_vendor_code)
        return;
    gpu_closing = true;
    gpu_await_start();
    pthread_mutex_lock(&turn);
    if (state == GPU_READY)
        state = GPU_EXITING;
    pthread_mutex_unlock(&turn);
}

/* Exit handlers run newest first, so this one is registered again after each stage that may add the vendor's. */
static bool may_continue(void)
{
    atexit(before_exit);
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

static enum gpu_state start(void)
{
    struct load_problem problem;
    if (!device_table_load(&table, &problem)) {
        report_gpu("none (%s)", problem.text);
        return GPU_ABSENT;
    }
    if (!may_continue())
        return GPU_EXITING;
    int threads = gpu_copy_threads();
    if (!gpu_open(&gpu, &table, choose_device(), threads == 1)) {
        report_gpu("%s device %d is unusable (%s)", table.release, gpu.device, gpu.problem);
        return GPU_ABSENT;
    }
    if (!may_continue())
        return GPU_EXITING;
    workers_start(threads);
    report_gpu("%s device %d, %d copy threads", table.release, gpu.device, workers_count());
    return GPU_READY;
}

static void *run_start(void *unused)
{
    sigset_t mask = signals_block();
    inside_vendor_code = true;
    int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    enum gpu_state reached = start();
    if (reached == GPU_READY)
        start_nanoseconds = larger(clock_read(CLOCK_THREAD_CPUTIME_ID) - began, 1);
    inside_vendor_code = false;
    signals_restore(&mask);
    state = reached;
    return unused;
}

static void watch_process(void)
{
    /* A child forked in the middle of loading would inherit a half-made list of libraries. */
    pthread_atfork(gpu_await_start, NULL, after_fork_in_child);
    atexit(before_exit);
}

static bool claim_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_process);
    enum gpu_state cold = GPU_COLD;
    return atomic_compare_exchange_strong(&state, &cold, GPU_STARTING);
}

void gpu_start_here(void)
{
    if (claim_start())
        run_start(NULL);
}

/* What C++ compilers call for a thread_local's destructor. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);

static void before_main_thread_exits(void *unused)
{
    (void)unused;
    if (state == GPU_STARTING)
        before_exit();
}

void gpu_start_in_background(void)
{
    if (!claim_start())
        return;
    /* exit runs these before any exit handler, and so before those that the vendor registers in mid-start. */
    if (gettid() == getpid())
        __cxa_thread_atexit_impl(before_main_thread_exits, NULL, &table);
    if (!thread_start("blaslift-start", run_start, NULL))
        state = GPU_COLD;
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

struct gpu *gpu_borrow(void)
{
    if (state != GPU_READY || inside_vendor_code)
        return NULL;
    pthread_mutex_lock(&turn);
    if (gpu_closing)
        state = GPU_EXITING;
    if (state == GPU_READY) {
        inside_vendor_code = true;
        return &gpu;
    }
    pthread_mutex_unlock(&turn);
    return NULL;
}

void gpu_give_back(bool broken)
{
    if (broken)
        state = GPU_BROKEN;
    inside_vendor_code = false;
    pthread_mutex_unlock(&turn);
}
