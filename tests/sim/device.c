/* The lock, the counts and the failures. */

#include "sim/device.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct sim_counts sim_tally;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t owner;
static int64_t failing_call;
static enum sim_failure failure_kind;
static bool next_work_fails, broken;

void sim_abort(const char *rule)
{
    fprintf(stderr, "simulated GPU: broken rule: %s\n", rule);
    abort();
}

int64_t sim_setting(const char *name, int64_t fallback)
{
    const char *text = getenv(name);
    return text ? strtoll(text, NULL, 10) : fallback;
}

int sim_device_count(void)
{
    return (int)sim_setting("SIM_DEVICES", 1);
}

enum sim_status sim_begin(void)
{
    /* Another thread may have held the lock at the fork, and the child has no other threads. */
    if (owner && owner != getpid()) {
        sim_tally.calls++;
        return SIM_FORKED;
    }
    pthread_mutex_lock(&lock);
    owner = getpid();
    bool due = ++sim_tally.calls == failing_call;
    next_work_fails |= due && failure_kind == SIM_FAIL_LATE;
    broken |= due && failure_kind == SIM_FAIL_STICKY;
    if (broken || (due && failure_kind == SIM_FAIL_ONCE))
        return sim_end(SIM_FAULT);
    return sim_device_count() ? SIM_OK : sim_end(SIM_NO_DEVICE);
}

enum sim_status sim_end(enum sim_status status)
{
    status = broken ? SIM_FAULT : status;
    pthread_mutex_unlock(&lock);
    return status;
}

bool sim_work_is_lost(void)
{
    broken |= next_work_fails;
    return broken;
}

void sim_fail(int64_t call, enum sim_failure failure)
{
    pthread_mutex_lock(&lock);
    failing_call = call ? sim_tally.calls + call : 0;
    failure_kind = failure;
    pthread_mutex_unlock(&lock);
}

struct sim_counts sim_counts(void)
{
    bool shared = owner == getpid();
    if (shared)
        pthread_mutex_lock(&lock);
    struct sim_counts counts = sim_tally;
    counts.failure_pending = failing_call > counts.calls;
    if (shared)
        pthread_mutex_unlock(&lock);
    return counts;
}

void sim_count_launch(void)
{
    sim_tally.launches++;
}
