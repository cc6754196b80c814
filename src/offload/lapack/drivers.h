/* LAPACK's routines as compositions of device operations. Each is a driver for workbench_run, on a valid call in which
 * nothing is empty. */
#pragma once

#include "fallback/cpu.h"
#include "offload/lapack/algebra.h"
#include "offload/lapack/factor.h"

/* linear.c */
void drive_lu(struct workbench *bench, void *context);
void drive_cholesky(struct workbench *bench, void *context);
void drive_triangular(struct workbench *bench, void *context);

/* Expects a factor's diagonal, raised to this power, to stand clear of the rounding error in its largest element.
 * Whether a matrix that fails this is singular is the CPU library's to say. */
void expect_clear_pivots(struct workbench *bench, struct resident factor, int power);

/* A or B is Hermitian in the call's triangle. Returns it in the lower one. */
struct resident load_as_lower(struct workbench *bench, enum parameter matrix, bool real_diagonal);
void deliver_from_lower(struct workbench *bench, enum parameter matrix, struct resident lower);

/* qr.c */
void drive_qr(struct workbench *bench, void *context);
void drive_least_squares(struct workbench *bench, void *context);
void drive_linpack_qr(struct workbench *bench, void *context);

/* factor_qr, where no column has shrunk so far that its norm was in doubt. */
struct reflectors factor_qr_safely(struct workbench *bench, struct resident a);

/* svd.c */
void drive_svd(struct workbench *bench, void *context);
void drive_minimum_norm(struct workbench *bench, void *context);

/* hermitian.c */
void drive_hermitian(struct workbench *bench, void *context);

/* general.c. The CPU library balances the matrix and undoes that, so those steps are for a thread that holds a shield
 * but not the GPU. */
struct balanced {
    const void *unbalance;
    char *matrix, *scales;
    int64_t first, last;
    double norm;
};

/* Returns REASON_COUNT, or why the call is left to the CPU. Call balanced_free either way. */
enum reason balanced_prepare(struct balanced *balanced, const struct lapack_call *call, const struct cpu_routine *cpu);
void drive_general(struct workbench *bench, void *balanced);
void balanced_conclude(const struct balanced *balanced, const struct lapack_call *call);
void balanced_free(struct balanced *balanced);
