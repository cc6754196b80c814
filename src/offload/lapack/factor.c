#include "offload/lapack/factor.h"

#include "loader/compute.h"
#include "offload/lapack/algebra.h"

#include <stdlib.h>

/* The vendor's routines that count their workspace in 32 bits have been seen to wrap it. */
#define MOST_NARROW_ELEMENTS (INT64_C(1) << 30)

/* With the rings, this stays within 256 MiB. */
#define MOST_PINNED_SPACE (120 * MIB)

/* One vendor routine's needs. */
struct space {
    size_t device_bytes, host_bytes;
    void *device, *host;
    bool pinned;
    int64_t mark;
    struct resident info;
};

static bool may_ask(const struct workbench *bench)
{
    return bench->state != WORKBENCH_STOPPED;
}

/* Takes the status of the question about sizes, and returns whether the routine is to run. */
static bool provide(struct workbench *bench, struct space *space, int status, const char *name)
{
    space->mark = bench->used_bytes;
    if (!workbench_check(bench, status, name))
        return false;
    space->info = resident_zeros(bench, TYPE_F32, 1, 1);
    space->device = workbench_allocate(bench, (int64_t)space->device_bytes);
    if (workbench_is_live(bench) && !(space->host = allocate_on_host(space->host_bytes)))
        workbench_stop(bench, REASON_HOST_MEMORY);
    /* geev works on the host too, and is slowed by memory that is not pinned. */
    if (space->host && space->host_bytes >= HUGE_PAGE && space->host_bytes <= MOST_PINNED_SPACE)
        space->pinned = gpu_try_to_pin(bench->gpu, space->host, space->host_bytes, 0);
    return workbench_is_live(bench);
}

/* Returns the routine's info. */
static int conclude(struct workbench *bench, struct space *space)
{
    int info = workbench_is_live(bench) ? *(const int *)workbench_fetch(bench, space->info) : 0;
    /* Work that was queued before an error may still be using the host's space. */
    if (space->host && !workbench_is_live(bench))
        gpu_drain(bench->gpu);
    if (space->pinned)
        GPU_UNDO(bench->gpu, bench->gpu->table->call.unpin(space->host));
    free(space->host);
    bench->used_bytes = space->mark;
    return info;
}

#define CALL(name) bench->gpu->table->solver.name
#define HANDLES bench->gpu->solver, bench->gpu->solver_options
#define SIZES(space) &(space).device_bytes, &(space).host_bytes
#define SPACES(space) (space).device, (space).device_bytes, (space).host, (space).host_bytes, (int *)(space).info.data
#define KIND(matrix) bench->gpu->table->value.data_types[(matrix).type]
#define VECTOR(vector) KIND(vector), (vector).data
#define MATRIX(matrix) VECTOR(matrix), (matrix).stride

/* Most of the vendor's routines take the same arguments as their question about sizes does. */
#define RUN(name, ...)                                                                                                 \
    if (may_ask(bench)) {                                                                                              \
        struct space space = {0};                                                                                      \
        if (provide(bench, &space, CALL(name##_sizes)(HANDLES, __VA_ARGS__, SIZES(space)), #name))                     \
            workbench_check(bench, CALL(name)(HANDLES, __VA_ARGS__, SPACES(space)), #name);                            \
        workbench_expect(bench, conclude(bench, &space) == 0);                                                         \
    }

/* The same for the older ones, which have a name for each type and no 64-bit form. */
#define RUN_NARROW(name, type, ...)                                                                                    \
    if (may_ask(bench)) {                                                                                              \
        int elements = 0;                                                                                              \
        int status = CALL(name##_sizes)[type](bench->gpu->solver, __VA_ARGS__, &elements);                             \
        struct space space = {.device_bytes = larger(elements, 0) * type_size(type)};                                  \
        if (elements < 0)                                                                                              \
            workbench_stop(bench, REASON_UNSUPPORTED);                                                                 \
        if (provide(bench, &space, status, #name))                                                                     \
            workbench_check(                                                                                           \
                bench,                                                                                                 \
                CALL(name)[type](bench->gpu->solver, __VA_ARGS__, space.device, elements, (int *)space.info.data),     \
                #name);                                                                                                \
        workbench_expect(bench, conclude(bench, &space) == 0);                                                         \
    }

struct resident factor_lu(struct workbench *bench, struct resident a)
{
    struct resident pivots = resident_zeros(bench, TYPE_F64, smaller(a.rows, a.columns), 1);
    if (!may_ask(bench))
        return pivots;
    struct space space = {0};
    if (provide(bench, &space, CALL(getrf_sizes)(HANDLES, a.rows, a.columns, MATRIX(a), KIND(a), SIZES(space)),
                "getrf"))
        workbench_check(
            bench, CALL(getrf)(HANDLES, a.rows, a.columns, MATRIX(a), (int64_t *)pivots.data, KIND(a), SPACES(space)),
            "getrf");
    workbench_expect(bench, conclude(bench, &space) == 0);
    return pivots;
}

void solve_lu(struct workbench *bench, char trans, struct resident lu, struct resident pivots, struct resident b)
{
    struct space space = {0};
    if (provide(bench, &space, 0, "getrs"))
        workbench_check(bench,
                        CALL(getrs)(HANDLES, device_transposition(bench->gpu->table, trans), lu.rows, b.columns,
                                    MATRIX(lu), (int64_t *)pivots.data, MATRIX(b), (int *)space.info.data),
                        "getrs");
    workbench_expect(bench, conclude(bench, &space) == 0);
}

void factor_cholesky(struct workbench *bench, struct resident a)
{
    RUN(potrf, bench->gpu->table->value.lower, a.rows, MATRIX(a), KIND(a))
}

struct reflectors factor_qr(struct workbench *bench, struct resident a)
{
    int64_t count = smaller(a.rows, a.columns);
    struct reflectors q = {resident_corner(a, a.rows, count), resident_zeros(bench, a.type, count, 1)};
    RUN(geqrf, a.rows, a.columns, MATRIX(a), VECTOR(q.factors), KIND(a))
    return q;
}

static void require_narrow(struct workbench *bench, struct resident matrix)
{
    if (matrix.stride * matrix.columns > MOST_NARROW_ELEMENTS)
        workbench_stop(bench, REASON_UNSUPPORTED);
}

void form_q(struct workbench *bench, struct resident a, struct resident factors)
{
    require_narrow(bench, a);
    RUN_NARROW(ungqr, a.type, (int)a.rows, (int)a.columns, (int)factors.rows, a.data, (int)a.stride, factors.data)
}

void apply_q(struct workbench *bench, char side, char trans, struct reflectors q, struct resident c)
{
    require_narrow(bench, q.vectors);
    require_narrow(bench, c);
    const struct device_table *table = bench->gpu->table;
    int transposition = device_transposition(table, (char)(trans == 'N' ? 'N' : type_is_complex(c.type) ? 'C' : 'T'));
    RUN_NARROW(unmqr, c.type, device_side(table, side), transposition, (int)c.rows, (int)c.columns, (int)q.factors.rows,
               q.vectors.data, (int)q.vectors.stride, q.factors.data, c.data, (int)c.stride)
}

static int job_for(const struct workbench *bench, bool vectors)
{
    return vectors ? bench->gpu->table->value.with_vectors : bench->gpu->table->value.without_vectors;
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
    RUN(syevd, job_for(bench, vectors), device_triangle(bench->gpu->table, uplo), a.rows, MATRIX(a), VECTOR(values),
        KIND(a))
    put_in_order(bench, values, 1);
    return values;
}

struct resident decompose_general(struct workbench *bench, struct resident a, struct resident vectors)
{
    struct resident values = resident_zeros(bench, a.type, a.rows << !type_is_complex(a.type), 1);
    if (!CALL(geev) || !CALL(geev_sizes))
        workbench_stop(bench, REASON_UNSUPPORTED);
    RUN(geev, job_for(bench, false), job_for(bench, vectors.data), a.rows, MATRIX(a), VECTOR(values), KIND(a), NULL,
        a.stride, KIND(a), vectors.data, vectors.data ? vectors.stride : a.stride, KIND(a))
    return values;
}

bool decompose_by_polar(struct workbench *bench, struct resident a, struct svd svd)
{
    if (!may_ask(bench))
        return false;
#define ARGUMENTS                                                                                                      \
    HANDLES, job_for(bench, true), 1, a.rows, a.columns, MATRIX(a), VECTOR(svd.values), MATRIX(svd.u), MATRIX(svd.v),  \
        KIND(a)
    struct space space = {0};
    double perturbation = 0;
    if (provide(bench, &space, CALL(gesvdp_sizes)(ARGUMENTS, SIZES(space)), "gesvdp"))
        workbench_check(bench, CALL(gesvdp)(ARGUMENTS, SPACES(space), &perturbation), "gesvdp");
    if (conclude(bench, &space) != 0 || perturbation != 0)
        return false;
    put_in_order(bench, svd.values, -1);
    return workbench_is_live(bench);
}

void decompose_by_bidiagonal(struct workbench *bench, struct resident a, struct svd svd)
{
    signed char job = svd.u.data ? 'A' : 'N';
    struct resident u = svd.u.data ? svd.u : (struct resident){.stride = a.stride, .type = a.type};
    struct resident adjoint = svd.u.data ? resident_zeros(bench, a.type, a.rows, a.rows) : u;
    RUN(gesvd, job, job, a.rows, a.columns, MATRIX(a), VECTOR(svd.values), MATRIX(u), MATRIX(adjoint), KIND(a))
    put_in_order(bench, svd.values, -1);
    if (svd.u.data)
        adjoint_into(bench, svd.v, adjoint);
}
