/* Each device's primary context, the program's own contexts, and graph capture. */

#include "sim/device.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_OWN_CONTEXTS = 4 };

struct sim_context {
    int device;
    int holds;
    int life; /* 0 while it does not exist, and never the same twice. */
};

static struct sim_context primaries[SIM_MOST_DEVICES], own_contexts[MOST_OWN_CONTEXTS];
static int lives, own_count;
static _Thread_local struct sim_context *current;
static _Thread_local bool relaxed;
static bool capturing, capture_spoiled;

static void *driver_thread(void *unused)
{
    for (;;)
        pause();
    return unused;
}

/* The real driver's threads keep the signal mask that they are born with. */
static enum sim_status create(struct sim_context *context, int device)
{
    if (context->life)
        return SIM_OK;
    if (sim_setting("SIM_BUSY", 0) >> device & 1)
        return SIM_BUSY;
    pthread_t thread;
    if (lives == 0 && sim_setting("SIM_DRIVER_THREAD", 0) && pthread_create(&thread, NULL, driver_thread, NULL) == 0)
        pthread_detach(thread);
    sim_start_slowly();
    context->device = device;
    context->life = ++lives;
    sim_tally.devices_opened |= 1 << device;
    return SIM_OK;
}

enum sim_status sim_retain(struct sim_context **context, int device)
{
    if (device < 0 || device >= sim_device_count())
        return SIM_INVALID;
    enum sim_status status = create(&primaries[device], device);
    if (status != SIM_OK)
        return status;
    *context = &primaries[device];
    primaries[device].holds++;
    sim_tally.handles++;
    return SIM_OK;
}

static void destroy(struct sim_context *context)
{
    sim_drain_all();
    /* HIP's pins belong to all devices together. */
    sim_forget_memory(context->life, !sim_is_hip() || sim_device_count() == 1);
    context->life = 0;
}

enum sim_status sim_let_go(int device)
{
    sim_require(primaries[device].holds > 0, "release a context no more often than it was retained");
    sim_tally.handles--;
    if (--primaries[device].holds == 0 && !sim_is_hip())
        destroy(&primaries[device]);
    return SIM_OK;
}

enum sim_status sim_create_context(struct sim_context **context, int device)
{
    sim_require(own_count < MOST_OWN_CONTEXTS, "make few contexts");
    current = *context = &own_contexts[own_count++];
    return create(current, device);
}

struct sim_context **sim_current_context(void)
{
    return &current;
}

struct sim_context *sim_first_context(void)
{
    return &primaries[0];
}

int sim_current_device(void)
{
    return current ? current->device : 0;
}

enum sim_status sim_select_device(int device)
{
    return sim_retain(&current, device);
}

int sim_life(void)
{
    if (!current)
        sim_require(sim_select_device(0) == SIM_OK, "work only on a device that can be opened");
    create(current, current->device);
    return current->life;
}

void sim_reset(void)
{
    destroy(&primaries[sim_current_device()]);
}

bool sim_exchange_capture_mode(bool now_relaxed)
{
    bool was_relaxed = relaxed;
    relaxed = now_relaxed;
    return was_relaxed;
}

void sim_note_unsafe_call(void)
{
    capture_spoiled |= capturing && !relaxed;
}

enum sim_status sim_capture(bool begins)
{
    bool spoiled = capture_spoiled;
    capturing = begins;
    capture_spoiled = false;
    return spoiled ? SIM_INVALID : SIM_OK;
}
