#include "offload/lapack/factor.h"

#include "offload/lapack/algebra.h"

#include <stdlib.h>

/* With the rings, this stays within 256 MiB. */
#define MOST_PINNED_SPACE (120 * MIB)

static bool submit(struct workbench *bench, const struct solver_job *job, struct solver_space *space)
{
    static const char *const names[] = {"getrf", "getrs", "potrf", "geqrf",  "ungqr",
                                        "unmqr", "heevd", "gesvd", "gesvdp", "geev"};
    const struct device_table *table = bench->gpu->table;
    int status = table->vendor->run_solver(table, bench->gpu->solver, job, space);
    if (status == SOLVER_UNSUPPORTED)
        workbench_stop(bench, REASON_UNSUPPORTED);
    return status != SOLVER_UNSUPPORTED && workbench_check(bench, status, names[job->routine]);
}

/* Returns the routine's info. */
static int run_with_space(struct workbench *bench, const struct solver_job *job, struct solver_space space,
                          struct resident info)
{
    if (!(space.host = allocate_on_host(space.host_bytes))) {
        workbench_stop(bench, REASON_HOST_MEMORY);
        return 0;
    }
    /* geev works on the host too, and is slowed by memory that is not pinned. */
    bool pinned = space.host_bytes >= HUGE_PAGE && space.host_bytes <= MOST_PINNED_SPACE &&
                  gpu_try_to_pin(bench->gpu, space.host, space.host_bytes, 0);
    space.info = (int *)info.data;
    submit(bench, job, &space);
    int result = *(const int *)workbench_fetch(bench, info);
    /* Work that was queued before an error may still be using the host's space. */
    if (!workbench_is_live(bench))
        gpu_drain(bench->gpu);
    if (pinned)
        GPU_UNDO(bench->gpu, bench->gpu->table->call.unpin(space.host));
    free(space.host);
    return result;
}

/* Returns the routine's info, or 0 if it did not run. A job with no sizes has a's. */
static int try_to_run(struct workbench *bench, struct resident a, struct solver_job job)
{
    job.type = a.type;
    job.a = resident_operand(a);
    job.m = job.m ? job.m : a.rows;
    job.n = job.n ? job.n : a.columns;
    struct solver_space space = {0};
    if (bench->state == WORKBENCH_STOPPED || !submit(bench, &job, &space))
        return 0;
    int64_t mark = bench->used_bytes;
    struct resident info = resident_zeros(bench, TYPE_F32, 1, 1);
    space.device = workbench_allocate(bench, (int64_t)space.device_bytes);
    int result = workbench_is_live(bench) ? run_with_space(bench, &job, space, info) : 0;
    bench->used_bytes = mark;
    return result;
}

static void run(struct workbench *bench, struct resident a, struct solver_job job)
{
    workbench_expect(bench, try_to_run(bench, a, job) == 0);
}

/* The solvers refuse to conjugate a real matrix. */
static char transposition(char trans, enum type type)
{
    return (char)(trans == 'C' && !type_is_complex(type) ? 'T' : trans);
}

struct resident pivots_for(struct workbench *bench, int64_t count)
{
    return resident_zeros(bench, bench->gpu->table->vendor->has_wide_pivots ? TYPE_F64 : TYPE_F32, count, 1);
}

struct resident factor_lu(struct workbench *bench, struct resident a)
{
    struct resident pivots = pivots_for(bench, smaller(a.rows, a.columns));
    run(bench, a, (struct solver_job){SOLVER_GETRF, .vector = pivots.data});
    return pivots;
}

void solve_lu(struct workbench *bench, char trans, struct resident lu, struct resident pivots, struct resident b)
{
    run(bench, lu,
        (struct solver_job){SOLVER_GETRS, .trans = transposition(trans, lu.type), .k = b.columns,
                            .b = resident_operand(b), .vector = pivots.data});
}

void factor_cholesky(struct workbench *bench, struct resident a)
{
    run(bench, a, (struct solver_job){SOLVER_POTRF, .uplo = 'L'});
}

struct reflectors factor_qr(struct workbench *bench, struct resident a)
{
    int64_t count = smaller(a.rows, a.columns);
    struct reflectors q = {resident_corner(a, a.rows, count), resident_zeros(bench, a.type, count, 1)};
    run(bench, a, (struct solver_job){SOLVER_GEQRF, .vector = q.factors.data});
    return q;
}

void form_q(struct workbench *bench, struct resident a, struct resident factors)
{
    run(bench, a, (struct solver_job){SOLVER_UNGQR, .k = factors.rows, .vector = factors.data});
}

void apply_q(struct workbench *bench, char side, char trans, struct reflectors q, struct resident c)
{
    run(bench, q.vectors,
        (struct solver_job){SOLVER_UNMQR, .side = side, .trans = transposition(trans, c.type), .m = c.rows,
                            .n = c.columns, .k = q.factors.rows, .b = resident_operand(c), .vector = q.factors.data});
}

/* cuSOLVER leaves values that differ only by rounding out of order. Their vectors serve for either. The direction is 1
 * for rising and -1 for falling. */
static void put_in_order(struct workbench *bench, struct resident values, double direction)
{
    double *sorted = workbench_fetch_values(bench, values);
    bool in_order = true;
    double largest = 0;
    for (int64_t i = 0; i < values.rows; i++) {
        sorted[i] *= direction;
        in_order &= i == 0 || sorted[i - 1] <= sorted[i];
        largest = fmax(largest, fabs(sorted[i]));
        workbench_expect(bench, isfinite(sorted[i]));
    }
    if (in_order || !workbench_is_live(bench))
        return;
    qsort(sorted, values.rows, sizeof *sorted, by_value);
    for (int64_t i = 0; i < values.rows; i++) {
        double moved = fabs(direction * sorted[i] - real_at(bench->fetched, values.type, i));
        workbench_expect(bench, moved <= (double)values.rows * type_precision(values.type) * largest);
        set_real(bench->fetched, values.type, i, direction * sorted[i]);
    }
    workbench_upload(bench, values, (struct operand){bench->fetched, values.rows}, WHOLE);
}

struct resident decompose_hermitian(struct workbench *bench, struct resident a, char uplo, bool vectors)
{
    struct resident values = resident_zeros(bench, type_real_part(a.type), a.rows, 1);
    run(bench, a, (struct solver_job){SOLVER_HEEVD, .uplo = uplo, .with_vectors = vectors, .vector = values.data});
    put_in_order(bench, values, 1);
    return values;
}

struct resident decompose_general(struct workbench *bench, struct resident a, struct resident vectors)
{
    struct resident values = resident_zeros(bench, a.type, a.rows << !type_is_complex(a.type), 1);
    struct operand none = {NULL, a.stride};
    run(bench, a,
        (struct solver_job){SOLVER_GEEV, .with_vectors = vectors.data, .u = none,
                            .v = vectors.data ? resident_operand(vectors) : none, .vector = values.data});
    return values;
}

bool decompose_by_polar(struct workbench *bench, struct resident a, struct svd svd)
{
    double perturbation = 0;
    struct solver_job job = {SOLVER_POLAR,
                             .with_vectors = true,
                             .u = resident_operand(svd.u),
                             .v = resident_operand(svd.v),
                             .vector = svd.values.data,
                             .perturbation = &perturbation};
    if (try_to_run(bench, a, job) != 0 || perturbation != 0)
        return false;
    put_in_order(bench, svd.values, -1);
    return workbench_is_live(bench);
}

void decompose_by_bidiagonal(struct workbench *bench, struct resident a, struct svd svd)
{
    struct resident u = svd.u.data ? svd.u : (struct resident){.stride = a.stride, .type = a.type};
    struct resident adjoint = svd.u.data ? resident_zeros(bench, a.type, a.rows, a.rows) : u;
    run(bench, a,
        (struct solver_job){SOLVER_GESVD, .with_vectors = svd.u.data, .u = resident_operand(u),
                            .v = resident_operand(adjoint), .vector = svd.values.data});
    put_in_order(bench, svd.values, -1);
    if (svd.u.data)
        adjoint_into(bench, svd.v, adjoint);
}
