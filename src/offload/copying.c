#include "offload/copying.h"

#include "offload/startup.h"
#include "offload/workers.h"
#include "support/clock.h"
#include "support/shield.h"

#include <string.h>

enum { LEAST_LENGTH = 1536, LEAST_STRIDE_BYTES = 2048, MOST_SHARES = 16, LEAST_SHARE = 192, LOOKAHEAD = 16 };

/* Each thread takes the same share in call after call, so that its pages and lines are still in its own caches. */
struct copy {
    struct batch batch;
    const struct call *call;
    int shares;
    struct {
        _Alignas(128) atomic_bool taken;
    } claims[MOST_SHARES];
};

UNFOLDED void copy_elements(const struct call *call, int64_t first, int64_t end, int64_t size)
{
    int64_t from_step = call->x.stride * size;
    int64_t to_step = call->y.stride * size;
    const char *from = call->x.data + first * from_step;
    char *to = call->y.data + first * to_step;
    for (int64_t i = first; i < end; i++, from += from_step, to += to_step) {
        if (i + LOOKAHEAD < end) {
            __builtin_prefetch(from + LOOKAHEAD * from_step, 0, 2);
            __builtin_prefetch(to + LOOKAHEAD * to_step, 1, 2);
        }
        memcpy(to, from, size);
    }
}

/* A thread that finds its own share taken works from the far end, where the others are least likely to start. */
static void copy_a_share(const struct batch *batch, int part)
{
    (void)part;
    struct copy *copy = (struct copy *)batch;
    int share = workers_self() % copy->shares;
    for (int other = copy->shares - 1; atomic_exchange(&copy->claims[share].taken, true);)
        share = other--;
    const struct call *call = copy->call;
    int64_t first = call->n * share / copy->shares;
    int64_t end = call->n * (share + 1) / copy->shares;
    int64_t size = type_size(call_type(call));
    if (size == 4)
        copy_elements(call, first, end, 4);
    else if (size == 8)
        copy_elements(call, first, end, 8);
    else
        copy_elements(call, first, end, 16);
}

static void copy_in_shares(const struct call *call)
{
    static struct copy copy = {.batch.run = copy_a_share};
    copy.call = call;
    copy.shares = (int)smaller(smaller(workers_count(), MOST_SHARES), call->n / LEAST_SHARE);
    for (int i = 0; i < copy.shares; i++)
        atomic_store_explicit(&copy.claims[i].taken, false, memory_order_relaxed);
    copy.batch.parts = copy.shares - 1;
    workers_submit(&copy.batch);
    copy_a_share(&copy.batch, 0);
    workers_finish(&copy.batch);
}

static bool is_worth_sharing(const struct call *call)
{
    int64_t size = type_size(call_type(call));
    if (call->n < LEAST_LENGTH || smaller(call->x.stride, call->y.stride) < 1 ||
        larger(call->x.stride, call->y.stride) < LEAST_STRIDE_BYTES / size)
        return false;
    /* Where the two overlap, the order of the elements matters. */
    const char *x_end = call->x.data + ((call->n - 1) * call->x.stride + 1) * size;
    const char *y_end = call->y.data + ((call->n - 1) * call->y.stride + 1) * size;
    return x_end <= call->y.data || y_end <= call->x.data;
}

/* Beside a CPU library's spinning threads, sharing can be three times slower. So it runs on credit: what it has saved
 * over the library's last timed calls. In debt, it stands back for a spell that doubles each time. */
enum { SHORTEST_SPELL = 16, LONGEST_SPELL = 4096, CALLS_BETWEEN_TIMINGS = 1024 };
#define FIRST_CREDIT (400 * MICROSECOND)
#define MOST_CREDIT (10 * MILLISECOND)

static struct {
    int64_t length, x_stride, y_stride;
    int64_t alone_nanoseconds, credit;
    int calls_alone, calls_shared, spell;
} ledger;

static bool should_share(const struct call *call)
{
    if (call->n != ledger.length || call->x.stride != ledger.x_stride || call->y.stride != ledger.y_stride) {
        ledger.length = call->n;
        ledger.x_stride = call->x.stride;
        ledger.y_stride = call->y.stride;
        ledger.credit = 0;
        ledger.calls_shared = CALLS_BETWEEN_TIMINGS;
        ledger.spell = SHORTEST_SPELL;
    }
    if (ledger.calls_shared == CALLS_BETWEEN_TIMINGS) {
        ledger.calls_shared = 0;
        ledger.calls_alone = SHORTEST_SPELL;
        ledger.alone_nanoseconds = 0;
    }
    return ledger.calls_alone == 0;
}

/* One call in several reads new cache lines, so a timing takes in a whole round of them. */
static void note_alone(int64_t nanoseconds)
{
    if (--ledger.calls_alone < SHORTEST_SPELL / 2)
        ledger.alone_nanoseconds += nanoseconds / (SHORTEST_SPELL / 2);
    ledger.credit = larger(ledger.credit, FIRST_CREDIT);
}

static void note_shared(int64_t nanoseconds)
{
    ledger.calls_shared++;
    ledger.credit = smaller(ledger.credit + ledger.alone_nanoseconds - nanoseconds, MOST_CREDIT);
    if (ledger.credit == MOST_CREDIT)
        ledger.spell = SHORTEST_SPELL;
    if (ledger.credit >= 0)
        return;
    /* Long enough, too, for the debt to be a fortieth of it. */
    int64_t repaying = 40 * (FIRST_CREDIT - ledger.credit) / larger(ledger.alone_nanoseconds, 1);
    ledger.spell = (int)clamp(larger(2 * (int64_t)ledger.spell, repaying), SHORTEST_SPELL, LONGEST_SPELL);
    ledger.calls_alone = ledger.spell;
    ledger.alone_nanoseconds = 0;
}

enum reason copying_run(const struct call *call, const struct cpu_routine *cpu)
{
    if (!is_worth_sharing(call) || workers_count() < 2 || !gpu_try_borrow_threads())
        return REASON_COUNT;
    int64_t began = clock_now();
    bool shares = should_share(call);
    if (shares) {
        struct shield shield;
        shield_raise(&shield);
        copy_in_shares(call);
        shield_lower(&shield);
        note_shared(clock_now() - began);
    } else {
        /* ?copy calls no error handler and nothing in blaslift, so the lock may be held. */
        cpu_run(cpu, call);
        note_alone(clock_now() - began);
    }
    gpu_give_back_threads();
    return shares ? REASON_SHARED : REASON_NOT_LIFTABLE;
}
