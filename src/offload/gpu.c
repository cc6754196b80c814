#include "offload/gpu.h"

#include "loader/compute.h"
#include "offload/context.h"
#include "support/settings.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* Left free for the vendor library's own workspace, and for other users of the device. */
#define HEADROOM (256 * MIB)

bool gpu_check(struct gpu *gpu, int status, const char *action)
{
    if (status == 0)
        return true;
    snprintf(gpu->problem, sizeof gpu->problem, "%s: %s", action, gpu->table->call.describe_error(status));
    gpu->table->call.take_error();
    return false;
}

bool gpu_check_launch(struct gpu *gpu, int status, const char *name)
{
    if (status)
        snprintf(gpu->problem, sizeof gpu->problem, "launching %s: status %d", name, status);
    return status == 0;
}

bool gpu_try_to_pin(struct gpu *gpu, void *memory, size_t bytes, unsigned flags)
{
    if (gpu->table->call.pin(memory, bytes, flags) == 0)
        return true;
    gpu->table->call.take_error();
    return false;
}

static bool create_stream(struct gpu *gpu, device_stream *stream, device_event *events, int event_count)
{
    const struct device_table *table = gpu->table;
    bool created =
        gpu_check(gpu, table->call.create_stream(stream, table->value.independent_stream), "making a stream");
    for (int i = 0; i < event_count && created; i++)
        created = gpu_check(gpu, table->call.create_event(&events[i], table->value.untimed_event), "making an event");
    return created;
}

/* Huge pages are quicker to pin and to copy through. A forked child gets none of them, since copy-on-write could
 * move the parent away from the pages that the device reads. */
static bool open_lane(struct gpu *gpu, struct lane *lane)
{
    int64_t ring_bytes = lane->slot_count * SLOT_BYTES;
    char *memory = mmap(NULL, ring_bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        snprintf(gpu->problem, sizeof gpu->problem, "too little host memory");
        return false;
    }
    lane->mapping = memory;
    char *slots = memory + -(uintptr_t)memory % HUGE_PAGE;
    madvise(slots, ring_bytes, MADV_HUGEPAGE);
    madvise(slots, ring_bytes, MADV_DONTFORK);
    if (!gpu_check(gpu, gpu->table->call.pin(slots, ring_bytes, 0), "pinning memory"))
        return false;
    lane->slots = slots;
    return create_stream(gpu, &lane->stream, lane->crossed, lane->slot_count);
}

static void destroy_stream(struct gpu *gpu, device_stream stream, const device_event *events, int event_count)
{
    for (int i = 0; i < event_count && events[i]; i++)
        GPU_UNDO(gpu, gpu->table->call.destroy_event(events[i]));
    if (stream)
        GPU_UNDO(gpu, gpu->table->call.destroy_stream(stream));
}

static void close_lane(struct gpu *gpu, struct lane *lane)
{
    destroy_stream(gpu, lane->stream, lane->crossed, lane->slot_count);
    if (lane->slots)
        GPU_UNDO(gpu, gpu->table->call.unpin(lane->slots));
}

static void forget_lane(struct lane *lane)
{
    if (lane->mapping)
        munmap(lane->mapping, lane->slot_count * SLOT_BYTES + HUGE_PAGE);
    *lane = (struct lane){.slot_count = lane->slot_count};
}

static bool open_blas(struct gpu *gpu)
{
    int status = gpu->table->call.create_blas(&gpu->blas);
    if (status == 0)
        status = gpu->table->call.set_stream(gpu->blas, gpu->compute);
    else
        gpu->blas = NULL;
    if (status)
        snprintf(gpu->problem, sizeof gpu->problem, "starting the BLAS library: status %d", status);
    return status == 0;
}

static bool read_rates(struct gpu *gpu)
{
    const struct device_values *value = &gpu->table->value;
    enum { MULTIPROCESSORS, KILOHERTZ, SINGLE_TO_DOUBLE, ARCHITECTURE, ATTRIBUTES };
    int facts[ATTRIBUTES] = {value->multiprocessors, value->kilohertz, value->single_to_double, value->architecture};
    for (int i = 0; i < ATTRIBUTES; i++)
        if (!gpu_check(gpu, gpu->table->call.get_attribute(&facts[i], facts[i], gpu->device), "reading an attribute"))
            return false;

    /* A multiprocessor has 128 single-precision lanes from Hopper on, and on the consumer cards since Ampere; else
     * 64. From Ampere on, the cards with full double precision have tensor cores that double it. */
    bool full_double = facts[SINGLE_TO_DOUBLE] <= 2;
    int lanes = facts[ARCHITECTURE] >= (full_double ? 9 : 8) ? 128 : 64;
    double peak = 2e3 * lanes * facts[MULTIPROCESSORS] * facts[KILOHERTZ];
    gpu->flop_rate[0] = 0.78 * peak;
    gpu->flop_rate[1] = 0.9 * peak / (full_double && facts[ARCHITECTURE] >= 8 ? 1 : facts[SINGLE_TO_DOUBLE]);
    return true;
}

/* The library's first product sets it up, which is better done here than in a call that the program waits for. */
static bool warm_up(struct gpu *gpu)
{
    enum { ORDER = 4, BYTES = sizeof(double) * ORDER * ORDER };
    if (gpu_reserve(gpu, 2 * (int64_t)BYTES) < 2 * (int64_t)BYTES)
        return true;
    struct call product = call_squaring(TYPE_F64, ORDER, gpu->arena, gpu->arena + BYTES);
    device_compute(gpu->table, gpu->blas, &product);
    return gpu_check(gpu, gpu->table->call.drain_stream(gpu->compute), "computing a first product");
}

static void forget_all(struct gpu *gpu)
{
    forget_lane(&gpu->up);
    forget_lane(&gpu->down);
    gpu->compute = NULL;
    memset(gpu->computed, 0, sizeof gpu->computed);
    gpu->blas = NULL;
    gpu->solver = NULL;
    gpu->arena = NULL;
    gpu->arena_bytes = 0;
}

static void destroy_all(struct gpu *gpu)
{
    if (gpu->arena)
        GPU_UNDO(gpu, gpu->table->call.release(gpu->arena));
    close_lane(gpu, &gpu->up);
    close_lane(gpu, &gpu->down);
    if (gpu->blas)
        GPU_UNDO(gpu, gpu->table->call.destroy_blas(gpu->blas));
    destroy_stream(gpu, gpu->compute, gpu->computed, STEP_EVENTS);
    forget_all(gpu);
}

bool gpu_reopen(struct gpu *gpu)
{
    forget_all(gpu);
    bool created = create_stream(gpu, &gpu->compute, gpu->computed, STEP_EVENTS) && open_blas(gpu) &&
                   open_lane(gpu, &gpu->up) && open_lane(gpu, &gpu->down) && warm_up(gpu);
    if (!created)
        destroy_all(gpu);
    return created;
}

bool gpu_open(struct gpu *gpu, const struct device_table *table, int device, bool one_core)
{
    int slots = one_core ? ONE_CORE_SLOTS : MOST_SLOTS;
    *gpu = (struct gpu){.table = table, .device = device, .up.slot_count = slots, .down.slot_count = slots};
    struct visit visit = {0};
    bool opened = gpu_check(gpu, table->call.get_device(&gpu->handle, device), "finding the device") &&
                  context_enter(gpu, &visit) && read_rates(gpu) && gpu_reopen(gpu);
    /* This visit's hold on the context is the one that keeps it alive. */
    visit.retained &= !opened;
    context_leave(gpu, &visit);
    return opened;
}

bool gpu_open_solver(struct gpu *gpu)
{
    if (gpu->solver)
        return true;
    const struct solver_functions *call = &gpu->table->solver;
    device_solver solver = NULL;
    int status = gpu->solver_options ? 0 : call->create_options(&gpu->solver_options);
    if (status == 0)
        status = call->create(&solver);
    if (status == 0 && (status = call->set_stream(solver, gpu->compute)) != 0)
        GPU_UNDO(gpu, call->destroy(solver));
    if (status)
        snprintf(gpu->problem, sizeof gpu->problem, "starting the solver: status %d", status);
    gpu->solver = status ? NULL : solver;
    return status == 0;
}

int64_t gpu_memory_limit(void)
{
    return settings()->gpu_memory ? settings()->gpu_memory : INT64_MAX;
}

enum gpu_health gpu_health(struct gpu *gpu)
{
    struct pointer_facts ring = {0};
    if (!gpu_check(gpu, gpu->table->call.describe_pointer(&ring, gpu->up.slots), "looking for a reset"))
        return GPU_SILENT;
    return ring.kind == gpu->table->value.pinned_memory ? GPU_INTACT : GPU_RESET;
}

int64_t gpu_reserve(struct gpu *gpu, int64_t bytes)
{
    if (bytes <= gpu->arena_bytes)
        return bytes;
    const struct device_functions *call = &gpu->table->call;
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    if (!gpu_check(gpu, call->get_memory(&free_bytes, &total_bytes), "asking for the free memory"))
        return 0;
    int64_t room = gpu->arena_bytes + larger((int64_t)free_bytes - HEADROOM, 0);
    if (bytes > room)
        return room;

    if (gpu->arena && !gpu_check(gpu, call->release(gpu->arena), "freeing memory"))
        return 0;
    gpu->arena = NULL;
    gpu->arena_bytes = 0;
    void *arena = NULL;
    if (!gpu_check(gpu, call->allocate(&arena, bytes), "allocating memory"))
        return bytes / 2;
    gpu->arena = arena;
    gpu->arena_bytes = bytes;
    return bytes;
}

bool gpu_drain(struct gpu *gpu)
{
    const device_stream streams[] = {gpu->up.stream, gpu->compute, gpu->down.stream};
    bool healthy = true;
    for (int i = 0; i < COUNT_OF(streams); i++) {
        /* An error that is not sticky is reported once. */
        int status = gpu->table->call.drain_stream(streams[i]);
        if (status)
            status = gpu->table->call.drain_stream(streams[i]);
        healthy &= status == 0;
    }
    gpu->table->call.take_error();
    return healthy;
}
