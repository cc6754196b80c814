/* What only the stand-in can do: fail on demand, and be short of devices or memory. */

#include "support/numbers.h"
#include "unit/trial.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void lift_everything(void)
{
    setenv("BLASLIFT_OFFLOAD", "always", 1);
}

enum { PAST_THE_END = 50, STILL_LIFTED, FINISHED_ON_CPU };

/* In a process of its own, since a sticky error is for good. */
static int run_with_failure(const struct request *request, int64_t failing_call, enum sim_failure failure)
{
    pid_t child = fork();
    if (child == 0) {
        struct request tiny = request_plain("dgemm", 1, 1, 1);
        ck_assert(trial_run(&tiny, INTERFACE_FORTRAN, 0));
        simulator()->arm_failure(failing_call, failure);
        bool lifted = trial_run(request, INTERFACE_FORTRAN, failing_call);
        if (simulator()->counts().failure_pending)
            _exit(PAST_THE_END);
        ck_assert_int_eq(trial_run(request, INTERFACE_FORTRAN, 0), failure == SIM_FAIL_ONCE);
        _exit(lifted ? STILL_LIFTED : FINISHED_ON_CPU);
    }
    int status = 0;
    waitpid(child, &status, 0);
    ck_assert_msg(WIFEXITED(status) && WEXITSTATUS(status) >= PAST_THE_END, "%s went wrong when call %ld failed",
                  request_describe(request).text, failing_call);
    return WEXITSTATUS(status);
}

/* One routine for each way of tiling, with the flags that turn its order around. */
static const struct {
    const char *routine;
    char side, uplo;
    double beta;
} failing_calls[] = {{"dgemm", 'L', 'L', 0.5},  {"dgemm", 'L', 'L', 0},   {"cherk", 'L', 'L', 0.5},
                     {"dsyr2k", 'L', 'U', 0.5}, {"dsymm", 'R', 'U', 0.5}, {"dtrsm", 'L', 'U', 0},
                     {"dtrsm", 'R', 'U', 0},    {"dtrmm", 'L', 'L', 0},   {"dtrmm", 'R', 'L', 0}};

START_TEST(the_cpu_finishes_after_a_failed_vendor_call)
{
    setenv("BLASLIFT_CPU", "builtin", 1);
    setenv("BLASLIFT_GPU_MEMORY", "10K", 1);
    setenv("BLASLIFT_THREADS", "1", 1); /* Keeps the number of vendor calls the same from run to run. */
    struct request request = request_plain(failing_calls[_i].routine, 20, 22, 24);
    request.alpha = 0.7;
    request.beta = failing_calls[_i].beta;
    request.side = failing_calls[_i].side;
    request.uplo = failing_calls[_i].uplo;
    int finished_on_cpu = 0;
    uint64_t random = _i;
    for (int64_t call = 1, result = 0; result != PAST_THE_END; call += random_between(&random, 1, 5)) {
        result = run_with_failure(&request, call, random_between(&random, SIM_FAIL_ONCE, SIM_FAIL_LATE));
        finished_on_cpu += result == FINISHED_ON_CPU;
    }
    ck_assert_int_gt(finished_on_cpu, 20);
}
END_TEST

START_TEST(with_no_device_the_cpu_computes)
{
    setenv("SIM_DEVICES", "0", 1);
    struct request request = request_plain("dgemm", 30, 30, 30);
    ck_assert(!trial_run(&request, INTERFACE_FORTRAN, 1));
}
END_TEST

START_TEST(with_the_gpus_memory_full_the_cpu_computes)
{
    setenv("SIM_MEMORY", "1000", 1);
    struct request request = request_plain("dgemm", 30, 30, 30);
    ck_assert(!trial_run(&request, INTERFACE_FORTRAN, 1));
}
END_TEST

START_TEST(a_call_larger_than_the_free_memory_runs_in_tiles)
{
    setenv("SIM_MEMORY", "310000000", 1);
    struct request request = request_plain("dgemm", 2, 2, 2000000);
    ck_assert(trial_run(&request, INTERFACE_FORTRAN, 1));
    ck_assert_int_lt(simulator()->counts().most_device_bytes, 42000000);
}
END_TEST

void add_fault_tests(Suite *suite)
{
    TCase *tests = add_case(suite, "faults");
    tcase_add_checked_fixture(tests, lift_everything, NULL);
    tcase_add_loop_test(tests, the_cpu_finishes_after_a_failed_vendor_call, 0, COUNT_OF(failing_calls));
    tcase_add_test(tests, with_no_device_the_cpu_computes);
    tcase_add_test(tests, with_the_gpus_memory_full_the_cpu_computes);
    tcase_add_test(tests, a_call_larger_than_the_free_memory_runs_in_tiles);
}
