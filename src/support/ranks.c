#include "support/ranks.h"

#include "support/numbers.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_LOCAL_RANKS = 1 << 16 };

static int number_in(const char *variable)
{
    const char *text = secure_getenv(variable);
    int number = (int)read_number(&text, INT32_MAX);
    return number >= 0 && !*text ? number : -1;
}

/* Slurm has a list with an entry for each machine, such as 4(x2),3. */
static int count_in(const char *variable)
{
    const char *text = secure_getenv(variable);
    int64_t machine = number_in("SLURM_NODEID");
    for (;; text++) {
        int count = (int)read_number(&text, INT32_MAX);
        int repeats = 1;
        if (count >= 0 && strncmp(text, "(x", 2) == 0) {
            text += 2;
            repeats = (int)read_number(&text, INT32_MAX);
            text += *text == ')';
        }
        if (count < 0 || repeats < 1)
            return -1;
        machine -= repeats;
        if (machine < 0 || *text != ',')
            return count;
    }
}

/* Slurm is last, since the others inherit its variables when they run under it. A batch script is no rank: it has
 * SLURM_LOCALID, but nothing about a step. */
static const struct {
    const char *rank, *count, *local_rank, *local_count;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"},
};

struct ranks ranks_read(void)
{
    for (int i = 0; i < COUNT_OF(launchers); i++) {
        struct ranks found = {number_in(launchers[i].rank), number_in(launchers[i].count),
                              number_in(launchers[i].local_rank), count_in(launchers[i].local_count),
                              (int)larger(number_in("SLURM_GPUS_ON_NODE"), 0)};
        if (found.local_rank < 0 || found.local_rank >= found.local_count || found.local_count > MOST_LOCAL_RANKS)
            continue;
        if (found.rank < 0 || found.rank >= found.count) {
            found.rank = found.local_rank;
            found.count = found.local_count;
        }
        return found;
    }
    return (struct ranks){.count = 1, .local_count = 1};
}

static struct ranks current;

static void read_once(void)
{
    int saved_errno = errno;
    current = ranks_read();
    errno = saved_errno;
}

const struct ranks *ranks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_once);
    return &current;
}
