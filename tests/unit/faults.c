/* The fault sweep: each vendor call in turn fails, in each way, for every routine that can be lifted. */

#include "call/routine.h"
#include "support/numbers.h"
#include "unit/cuda.h"
#include "unit/product.h"
#include "unit/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { PAST_THE_END = 50, STILL_LIFTED, FINISHED_ON_CPU };

struct fault {
    int64_t call;
    enum sim_failure failure;
};

static void assert_nothing_leaked(struct sim_counts before, struct fault fault, bool gpu_remains)
{
    simulator()->arm_failure(0, fault.failure);
    struct sim_counts after = simulator()->counts();
    void *context = NULL;
    MUST(cuCtxGetCurrent, &context);
    ck_assert_ptr_null(context);
    /* After a sticky error the vendor takes nothing back. */
    if (fault.failure != SIM_FAIL_ONCE)
        return;
    ck_assert_int_le(after.allocations, gpu_remains);
    ck_assert_int_eq(after.pinned_bytes, before.pinned_bytes);
    ck_assert_int_eq(after.handles, before.handles);
}

static int fail_in_a_call(const struct request *request, struct fault fault)
{
    ck_assert(product_run(1));
    struct sim_counts before = simulator()->counts();
    simulator()->arm_failure(fault.call, fault.failure);
    bool lifted = trial_run(request, INTERFACE_FORTRAN, fault.call);
    if (simulator()->counts().failure_pending)
        return PAST_THE_END;
    assert_nothing_leaked(before, fault, true);
    ck_assert_int_eq(product_run(5), fault.failure == SIM_FAIL_ONCE);
    return lifted ? STILL_LIFTED : FINISHED_ON_CPU;
}

static int fail_in_the_start(const struct request *request, struct fault fault)
{
    simulator()->arm_failure(fault.call, fault.failure);
    bool lifted = trial_run(request, INTERFACE_FORTRAN, fault.call);
    if (simulator()->counts().failure_pending)
        return PAST_THE_END;
    if (!product_run(5))
        assert_nothing_leaked((struct sim_counts){0}, fault, false);
    return lifted ? STILL_LIFTED : FINISHED_ON_CPU;
}

/* In a process of its own, since a sticky error is for good. */
static int run_child(int (*scenario)(const struct request *, struct fault), const struct request *request,
                     struct fault fault)
{
    int report = memfd_create("report", 0);
    char text[2048];
    snprintf(text, sizeof text, "/proc/self/fd/%d", report);
    setenv("BLASLIFT_REPORT", text, 1);
    pid_t child = fork();
    if (child == 0)
        exit(scenario(request, fault));
    int result = status_of(child);
    text[larger(pread(report, text, sizeof text - 1, 0), 0)] = '\0';
    close(report);

    bool has_reason = strstr(text, "gpu_fault") || strstr(text, "gpu_memory") || strstr(text, "no_gpu");
    bool has_cause = strstr(text, "simulated error") || strstr(text, ": status ");
    if (result < PAST_THE_END || (result == FINISHED_ON_CPU && !(has_reason && has_cause)))
        ck_abort_msg("%s ended with %d when vendor call %ld failed in way %d; its report: %s",
                     request_describe(request).text, result, fault.call, fault.failure, text);
    return result;
}

static void sweep(int (*scenario)(const struct request *, struct fault), const struct request *request)
{
    /* Loaded here once, and not in each child. */
    cuda_function("cublasCreate_v2");
    simulator();
    /* Clearing the rings' huge pages would take most of each child's time. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    int stride = (int)test_setting("UNIT_FAULT_STRIDE", 1);
    for (int failure = SIM_FAIL_ONCE; failure <= SIM_FAIL_LATE; failure++) {
        int finished_on_cpu = 0;
        for (int64_t call = 1 + failure * stride / 3, result = 0; result != PAST_THE_END; call += stride) {
            result = run_child(scenario, request, (struct fault){call, failure});
            finished_on_cpu += result == FINISHED_ON_CPU;
        }
        ck_assert_int_ge(finished_on_cpu, 20 / stride);
    }
}

/* The four types share out the sides and triangles, and staging by threads and pinning in place. */
static struct request request_in_tiles(const struct routine *routine)
{
    setenv("BLASLIFT_THREADS", routine->type == TYPE_F32 || routine->type == TYPE_C64 ? "2" : "1", 1);
    setenv("BLASLIFT_GPU_MEMORY", "1500", 1); /* Cuts the wider types into parts. */
    struct request request = request_plain(routine->name, 5, 6, 7);
    ck_assert_msg(request.family >= 0, "bench/workload lacks %s", routine->name);
    request.alpha = 0.7;
    request.beta = 0.5;
    request.side = "LR"[routine->type % 2];
    request.uplo = "UL"[routine->type / 2];
    return request;
}

START_TEST(a_call_is_right_whichever_vendor_call_fails)
{
    struct request request = request_in_tiles(&routines[_i]);
    sweep(fail_in_a_call, &request);
}
END_TEST

/* Such an output is downloaded straight into the caller's pages. */
START_TEST(an_output_that_is_not_read_is_right_whichever_vendor_call_fails)
{
    struct request request = request_in_tiles(&routines[ROUTINE_dgemm]);
    request.beta = 0;
    sweep(fail_in_a_call, &request);
}
END_TEST

START_TEST(a_call_is_right_whichever_vendor_call_of_the_start_fails)
{
    setenv("BLASLIFT_THREADS", "1", 1);
    struct request request = request_plain("dgemm", 3, 4, 5);
    sweep(fail_in_the_start, &request);
}
END_TEST

static void use_the_builtin_blas(void)
{
    lift_everything();
    setenv("BLASLIFT_CPU", "builtin", 1);
}

void add_fault_tests(Suite *suite)
{
    TCase *tests = add_case(suite, "faults");
    tcase_add_checked_fixture(tests, use_the_builtin_blas, NULL);
    for (int i = 0; i < ROUTINE_COUNT; i++)
        if (routine_can_be_lifted(&routines[i]))
            tcase_add_loop_test(tests, a_call_is_right_whichever_vendor_call_fails, i, i + 1);
    tcase_add_test(tests, an_output_that_is_not_read_is_right_whichever_vendor_call_fails);
    tcase_add_test(tests, a_call_is_right_whichever_vendor_call_of_the_start_fails);
}
