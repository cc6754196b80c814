/* A simulated GPU, stricter than hardware. The vendor stand-ins are thin layers over it.
 *
 * Device memory cannot be read from the host, and starts as NaN. Queued work runs only when something waits for it, in
 * a random order that keeps to the streams and events. What hardware would leave undefined aborts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(default)

enum sim_status { SIM_OK, SIM_NOT_READY, SIM_INVALID, SIM_NO_MEMORY, SIM_NO_DEVICE, SIM_FORKED, SIM_FAULT };

/* Every vendor function starts with sim_begin and, if that returns SIM_OK, ends with sim_end. They hold the lock. */
enum sim_status sim_begin(void);
enum sim_status sim_end(enum sim_status status);

int sim_device_count(void);
size_t sim_total_memory(void);
size_t sim_free_memory(void);

enum sim_status sim_allocate(void **memory, size_t bytes);
enum sim_status sim_release(void *memory);
enum sim_status sim_pin(void *memory, size_t bytes, bool read_only);
enum sim_status sim_unpin(void *memory);

/* Where the host can reach a range of device memory. */
char *sim_reach(const void *memory, size_t bytes);
void sim_require_pinned(const void *memory, size_t bytes, bool to_write);
_Noreturn void sim_abort(const char *rule);

static inline void sim_require(bool condition, const char *rule)
{
    if (!condition)
        sim_abort(rule);
}

struct sim_stream;

/* Stands for the work that was in a stream when it was recorded. */
struct sim_event {
    struct sim_stream *stream;
    uint64_t position;
};

struct sim_stream *sim_create_stream(void);
struct sim_event *sim_create_event(void);
void sim_enqueue(struct sim_stream *stream, void (*run)(const void *work), const void *work, size_t size);
void sim_record(struct sim_event *event, struct sim_stream *stream);
void sim_await(struct sim_stream *stream, const struct sim_event *event);
enum sim_status sim_query(const struct sim_event *event);
enum sim_status sim_drain(struct sim_stream *stream);

void sim_count_launch(void);

/* For tests. SIM_DEVICES (default 1), SIM_MEMORY (bytes, default 4 GiB) and SIM_PINS (how many pins succeed) are
 * read from the environment. */

enum sim_failure {
    SIM_FAIL_ONCE,
    SIM_FAIL_STICKY,
    SIM_FAIL_LATE, /* The call succeeds, but the next queued work is lost, and everything after that fails. */
};

/* Fails the vendor call that many calls from now; 0 fails none. */
void sim_fail(int64_t call, enum sim_failure failure);

struct sim_counts {
    int64_t calls, launches;
    int64_t device_bytes, most_device_bytes;
    int64_t pinned_bytes, most_pinned_bytes, pins;
    bool failure_pending;
};

struct sim_counts sim_counts(void);

#pragma GCC visibility pop

/* Shared by the simulator's own files, under the lock. */
extern struct sim_counts sim_tally;
bool sim_work_is_lost(void);
void sim_drain_all(void);
int64_t sim_setting(const char *name, int64_t fallback);
