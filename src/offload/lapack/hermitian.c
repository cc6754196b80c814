/* Symmetric and Hermitian eigenproblems, standard and generalised. A range is cut from the whole spectrum, which the
 * GPU finds in little more time than the reduction that any method begins with. */

#include "call/parts.h"
#include "offload/lapack/drivers.h"

#include <math.h>

static struct slice select_range(struct workbench *bench, const double *values)
{
    const struct lapack_call *call = bench->call;
    if (call->range == 'I') {
        int64_t first = lapack_integer(call, P_FIRST, 0) - 1;
        return (struct slice){first, lapack_integer(call, P_LAST, 0) - first};
    }
    if (call->range != 'V' || !workbench_is_live(bench))
        return (struct slice){0, call->n};

    /* The caller may have sized Z by the CPU library's count. */
    double noise =
        2 * sqrt((double)call->n) * type_precision(lapack_type(call)) * fmax(-values[0], values[call->n - 1]);
    double lowest = lapack_real(call, P_LOWEST);
    double highest = lapack_real(call, P_HIGHEST);
    struct slice chosen = {0};
    for (int64_t i = 0; i < call->n; i++) {
        workbench_expect(bench, fabs(values[i] - lowest) > noise && fabs(values[i] - highest) > noise);
        chosen.start += values[i] <= lowest;
        chosen.length += values[i] > lowest && values[i] <= highest;
    }
    return chosen;
}

/* With B = L L'. */
static struct resident reduce_to_standard(struct workbench *bench, struct resident a, struct resident l)
{
    if (bench->call->itype != 1)
        return multiply_triangular(bench, 'R', triangular(l, 'L', 'N'),
                                   multiply_triangular(bench, 'L', triangular(l, 'L', 'C'), a));
    solve_triangular(bench, 'L', triangular(l, 'L', 'N'), a);
    solve_triangular(bench, 'R', triangular(l, 'L', 'C'), a);
    return a;
}

static struct resident undo_reduction(struct workbench *bench, struct resident vectors, struct resident l)
{
    if (bench->call->itype == 3)
        return multiply_triangular(bench, 'L', triangular(l, 'L', 'N'), vectors);
    solve_triangular(bench, 'L', triangular(l, 'L', 'C'), vectors);
    return vectors;
}

static void write_integers(const struct lapack_call *call, int64_t count)
{
    if (call->at[P_COUNT])
        lapack_set_integer(call, P_COUNT, 0, count);
    for (int64_t i = 0; i < count && call->job == 'V'; i++) {
        if (call->at[P_FAILURES])
            lapack_set_integer(call, P_FAILURES, i, 0);
        if (call->at[P_SUPPORTS] && count == call->n && call->range != 'V') {
            lapack_set_integer(call, P_SUPPORTS, 2 * i, 1);
            lapack_set_integer(call, P_SUPPORTS, 2 * i + 1, call->n);
        }
    }
}

void drive_hermitian(struct workbench *bench, void *context)
{
    (void)context;
    const struct lapack_call *call = bench->call;
    bool with_vectors = call->job == 'V';
    struct resident a =
        workbench_load(bench, P_A, (struct mask){call->uplo, .real_diagonal = type_is_complex(lapack_type(call))});
    struct resident l = {0};
    if (call->itype) {
        l = load_as_lower(bench, P_B, true);
        factor_cholesky(bench, l);
        expect_clear_pivots(bench, l, 2);
        a = reduce_to_standard(bench, filled_as_hermitian(bench, a, call->uplo), l);
        workbench_expect_ordinary(bench, a);
    }
    struct resident original = with_vectors ? filled_as_hermitian(bench, a, call->uplo) : a;
    struct resident values = decompose_hermitian(bench, a, call->uplo, with_vectors);
    const double *spectrum = workbench_fetch_values(bench, values);
    if (with_vectors) {
        workbench_expect(bench, is_product(bench, original, a, spectrum, a));
        workbench_expect(bench, is_unitary(bench, a));
    }

    struct slice chosen = select_range(bench, spectrum);
    if (chosen.length > 0)
        workbench_deliver(bench, P_W, resident_view(values, (struct block){chosen.start, 0, chosen.length, 1}), WHOLE);
    if (chosen.length > 0 && with_vectors) {
        struct resident vectors = resident_view(a, (struct block){0, chosen.start, a.rows, chosen.length});
        workbench_deliver(bench, call->range ? P_U : P_A, call->itype ? undo_reduction(bench, vectors, l) : vectors,
                          WHOLE);
    }
    if (call->itype)
        deliver_from_lower(bench, P_B, l);
    if (workbench_is_live(bench))
        write_integers(call, chosen.length);
}
