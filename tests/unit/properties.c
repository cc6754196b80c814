/* Seeded calls on the CPU, against a higher-precision reference. */

#include "unit/trial.h"

#include <math.h>
#include <stdlib.h>

START_TEST(every_routine_is_right_through_every_name)
{
    uint64_t random = _i;
    for (int routine = 0; trial_routine(routine); routine++) {
        for (int round = 0; round < 40; round++) {
            struct request request = trial_draw(trial_routine(routine), _i, 0, 20, &random);
            ck_assert(!trial_run(&request, _i, random_next(&random)));
        }
    }
}
END_TEST

START_TEST(the_reference_notices_a_small_error)
{
    struct request request = request_plain("dgemm", 9, 9, 9);
    struct trial trial;
    trial_begin(&trial, &request, INTERFACE_FORTRAN, 1);
    trial_call(&trial);
    double *element = (double *)matrix_address(&trial.problem.operands[C], 3, 4);
    double right = *element;
    *element = right + 1e-13;
    ck_assert(problem_error_at(&trial.problem, 3, 4) > 1);
    *element = NAN;
    ck_assert(problem_error_at(&trial.problem, 3, 4) > 1);
    *element = right;
    trial_end(&trial);
}
END_TEST

void add_property_tests(Suite *suite)
{
    TCase *tests = add_case(suite, "properties");
    tcase_add_loop_test(tests, every_routine_is_right_through_every_name, 0, INTERFACE_COUNT);
    tcase_add_test(tests, the_reference_notices_a_small_error);
}
