/* The singular value decomposition, and least squares of any rank. */

#include "offload/lapack/drivers.h"

#include <math.h>

/* A, or a wide A's adjoint, as q times a square matrix's decomposition. A square A has no reflectors. */
struct tall_svd {
    bool of_adjoint;
    struct reflectors q;
    struct svd square;
};

/* The fast way is trusted only where it checks out, and where no value is small enough to decide a rank. Even with
 * vectors, it takes half as long as the other does without. */
static bool try_polar(struct workbench *bench, struct resident a, struct svd svd)
{
    int64_t mark = bench->used_bytes;
    bool trusted = decompose_by_polar(bench, copy_of(bench, a), svd);
    bench->used_bytes = mark;
    const double *values = workbench_fetch_values(bench, svd.values);
    trusted &= values[a.rows - 1] > 32 * type_precision(a.type) * values[0];
    trusted &= is_product(bench, a, svd.u, values, svd.v);
    trusted &= is_unitary(bench, svd.u);
    trusted &= is_unitary(bench, svd.v);
    return trusted;
}

static struct tall_svd decompose(struct workbench *bench, struct resident a, bool vectors)
{
    struct tall_svd result = {.of_adjoint = a.rows < a.columns};
    if (result.of_adjoint)
        a = adjoint_of(bench, a);
    if (a.rows > a.columns) {
        result.q = factor_qr_safely(bench, a);
        a = filled_with_zeros(bench, triangular(a, 'U', 'N'));
    }
    result.square.values = resident_zeros(bench, type_real_part(a.type), a.rows, 1);
    result.square.u = resident_zeros(bench, a.type, a.rows, a.rows);
    result.square.v = resident_zeros(bench, a.type, a.rows, a.rows);
    if (!bench->gpu->table->vendor->has_polar || !try_polar(bench, a, result.square))
        decompose_by_bidiagonal(bench, a, vectors ? result.square : (struct svd){.values = result.square.values});
    return result;
}

/* The vectors of the longer side, as columns: all of them for the job 'A'. */
static struct resident long_vectors(struct workbench *bench, const struct tall_svd *svd, char job)
{
    struct resident u = svd->square.u;
    if (!svd->q.vectors.data)
        return u;
    int64_t length = svd->q.vectors.rows;
    struct resident vectors =
        job == 'A' ? identity(bench, u.type, length, length) : resident_zeros(bench, u.type, length, u.columns);
    copy_into(bench, resident_corner(vectors, u.rows, u.columns), u);
    apply_q(bench, 'L', 'N', svd->q, vectors);
    return vectors;
}

void drive_svd(struct workbench *bench, void *context)
{
    (void)context;
    const struct lapack_call *call = bench->call;
    struct tall_svd svd = decompose(bench, workbench_load(bench, P_A, WHOLE), lapack_wants_vectors(call));
    workbench_deliver(bench, P_W, svd.square.values, WHOLE);
    if (call->job_u != 'N') {
        struct resident u = svd.of_adjoint ? svd.square.v : long_vectors(bench, &svd, call->job_u);
        workbench_deliver(bench, call->job_u == 'O' ? P_A : P_U, u, WHOLE);
    }
    if (call->job_v != 'N') {
        struct resident v = svd.of_adjoint ? long_vectors(bench, &svd, call->job_v) : svd.square.v;
        workbench_deliver(bench, call->job_v == 'O' ? P_A : P_V, adjoint_of(bench, v), WHOLE);
    }
}

/* Turns the singular values into the pseudo-inverse's, and returns the rank. A value within rounding of the threshold
 * could fall on its other side on the CPU. */
static int64_t invert_values(struct workbench *bench, double *values, int64_t count)
{
    double precision = type_precision(lapack_type(bench->call));
    double tolerance = lapack_real(bench->call, P_TOLERANCE);
    double threshold = (tolerance > 0 && tolerance < 1 ? tolerance : precision / 2) * values[0];
    double noise = 2 * sqrt((double)count) * precision * values[0];
    int64_t rank = 0;
    for (int64_t i = 0; i < count; i++) {
        workbench_expect(bench, fabs(values[i] - threshold) > noise && !isnan(tolerance));
        rank += values[i] > threshold;
        values[i] = values[i] > threshold ? 1 / values[i] : 0;
    }
    return rank;
}

void drive_minimum_norm(struct workbench *bench, void *context)
{
    (void)context;
    const struct lapack_call *call = bench->call;
    struct resident a = workbench_load(bench, P_A, WHOLE);
    struct resident b = resident_zeros(bench, a.type, larger(call->m, call->n), call->nrhs);
    workbench_load_into(bench, resident_corner(b, call->m, call->nrhs), P_B, WHOLE);
    struct tall_svd svd = decompose(bench, a, true);
    struct resident top = resident_corner(b, svd.square.values.rows, call->nrhs);
    double *inverses = workbench_fetch_values(bench, svd.square.values);
    int64_t rank = invert_values(bench, inverses, top.rows);

    if (call->m > call->n)
        apply_q(bench, 'L', 'C', svd.q, b);
    struct resident weights = product(bench, 'C', svd.of_adjoint ? svd.square.v : svd.square.u, 'N', top);
    scale_lines(bench, 'L', weights, inverses);
    copy_into(bench, top, product(bench, 'N', svd.of_adjoint ? svd.square.u : svd.square.v, 'N', weights));
    if (svd.of_adjoint)
        apply_q(bench, 'L', 'N', svd.q, b);

    workbench_deliver(bench, P_W, svd.square.values, WHOLE);
    workbench_deliver(bench, P_B, b, WHOLE);
    if (workbench_is_live(bench))
        lapack_set_integer(call, P_COUNT, 0, rank);
}
