/* One checked call through an exported name, and what the suites share. Check runs each test in a process of its
 * own, so a test can set blaslift's variables before its first call. */
#pragma once

#include "sim/device.h"
#include "workload/interface.h"

#include <check.h>

struct trial {
    struct problem problem;
    const struct interface *interface;
    char *mappings[OPERANDS];
    int64_t mapped_bytes[OPERANDS];
    char *before[OPERANDS];
};

/* Puts each operand against a guard page, makes the inputs read-only, and fills all that BLAS must not read with NaN.
 */
void trial_begin(struct trial *trial, const struct request *request, int interface, uint64_t seed);
void trial_call(const struct trial *trial);

/* Asserts that every element of the output is right and that nothing else changed; then frees it all. */
void trial_end(struct trial *trial);

/* All three steps. Returns whether the GPU computed the call. */
bool trial_run(const struct request *request, int interface, uint64_t seed);

/* Random flags, scalars, padding and layout, with sizes from smallest to largest. */
struct request trial_draw(const char *routine, int interface, int64_t smallest, int64_t largest, uint64_t *random);

/* Every routine in every type, by number; NULL past the last. The name is valid until the next call. */
const char *trial_routine(int index);
int trial_routine_count(void);

/* The simulated GPU's controls. NULL on real hardware. */
struct simulator {
    void (*arm_failure)(int64_t call, enum sim_failure failure);
    struct sim_counts (*counts)(void);
};

const struct simulator *simulator(void);

void add_settings_tests(Suite *suite);
void add_property_tests(Suite *suite);
void add_lifting_tests(Suite *suite);
void add_fault_tests(Suite *suite);

/* A new test case in the suite, with a time limit that only a hang reaches. */
TCase *add_case(Suite *suite, const char *name);
