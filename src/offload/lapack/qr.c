/* QR factors, their use, and least squares of full rank. */

#include "offload/lapack/drivers.h"

#include <math.h>

#define BELOW_THE_DIAGONAL ((struct mask){'L', .unit_diagonal = true})

struct reflectors factor_qr_safely(struct workbench *bench, struct resident a)
{
    struct reflectors q = factor_qr(bench, a);
    const double *norms = workbench_fetch_values(bench, resident_diagonal(a));
    for (int64_t i = 0; i < q.factors.rows; i++)
        workbench_expect(bench, norms[i] == 0 || fabs(norms[i]) > (type_is_double(a.type) ? 0x1p-480 : 0x1p-52));
    return q;
}

static struct reflectors load_reflectors(struct workbench *bench, struct resident vectors)
{
    struct reflectors q = {vectors, resident_zeros(bench, vectors.type, vectors.columns, 1)};
    workbench_upload(bench, q.factors, (struct operand){bench->call->at[P_TAU], vectors.columns}, WHOLE);
    workbench_load_into(bench, vectors, P_A, BELOW_THE_DIAGONAL);
    return q;
}

void drive_qr(struct workbench *bench, void *context)
{
    (void)context;
    const struct lapack_call *call = bench->call;
    if (lapack_operation(call) == OP_GEQRF) {
        struct resident a = workbench_load(bench, P_A, WHOLE);
        workbench_deliver(bench, P_TAU, factor_qr_safely(bench, a).factors, WHOLE);
        workbench_deliver(bench, P_A, a, WHOLE);
        return;
    }
    struct block extent = lapack_extent(call, P_A);
    struct resident a = resident_zeros(bench, lapack_type(call), extent.rows, extent.columns);
    struct reflectors q = load_reflectors(bench, resident_corner(a, a.rows, call->k));
    if (lapack_operation(call) == OP_UNGQR) {
        form_q(bench, a, q.factors);
        workbench_deliver(bench, P_A, a, WHOLE);
        return;
    }
    struct resident c = workbench_load(bench, P_B, WHOLE);
    apply_q(bench, call->side, call->trans, q, c);
    workbench_deliver(bench, P_B, c, WHOLE);
}

/* A wide matrix's LQ factors are the adjoint of its adjoint's QR factors. */
void drive_least_squares(struct workbench *bench, void *context)
{
    (void)context;
    const struct lapack_call *call = bench->call;
    bool wide = call->m < call->n;
    bool overdetermined = wide != (call->trans == 'N');
    struct resident a = workbench_load(bench, P_A, WHOLE);
    struct resident b = resident_zeros(bench, a.type, larger(call->m, call->n), call->nrhs);
    struct resident top = resident_corner(b, smaller(call->m, call->n), call->nrhs);
    workbench_load_into(bench, overdetermined ? b : top, P_B, WHOLE);

    struct resident tall = wide ? adjoint_of(bench, a) : a;
    struct reflectors q = factor_qr_safely(bench, tall);
    expect_clear_pivots(bench, tall, 1);
    if (overdetermined)
        apply_q(bench, 'L', 'C', q, b);
    solve_triangular(bench, 'L', triangular(tall, 'U', overdetermined ? 'N' : 'C'), top);
    if (!overdetermined)
        apply_q(bench, 'L', 'N', q, b);

    if (wide)
        adjoint_into(bench, a, tall);
    workbench_deliver(bench, P_B, b, WHOLE);
    workbench_deliver(bench, P_A, a, WHOLE);
}

/* dqrdc2 moves a column aside once its norm has shrunk by the tolerance. It tracks those norms only roughly. */
static void expect_no_column_to_move(struct workbench *bench, struct resident a)
{
    struct resident r = filled_with_zeros(bench, triangular(a, 'U', 'N'));
    double *squared_norms = bench->values + a.columns;
    const double *fetched = workbench_fetch(bench, resident_diagonal(product(bench, 'T', r, 'N', r)));
    for (int64_t i = 0; i < a.columns; i++)
        squared_norms[i] = fetched[i];
    const double *diagonal = workbench_fetch(bench, resident_diagonal(a));
    double least_share = 100 * fmax(lapack_real(bench->call, P_TOLERANCE), 1e-10);
    for (int64_t i = 0; i < a.columns; i++)
        workbench_expect(bench, fabs(diagonal[i]) > least_share * sqrt(squared_norms[i]));
}

/* LINPACK's vectors are LAPACK's times their factors, and have their first elements apart. It reflects a column with
 * nothing below the diagonal too, which LAPACK does not, except for the last of a square matrix. */
void drive_linpack_qr(struct workbench *bench, void *context)
{
    (void)context;
    const struct lapack_call *call = bench->call;
    if (call->m < call->n) {
        workbench_stop(bench, REASON_UNSUPPORTED);
        return;
    }
    struct resident a = workbench_load(bench, P_A, WHOLE);
    struct reflectors q = factor_qr_safely(bench, a);
    expect_no_column_to_move(bench, a);
    const double *factors = workbench_fetch_values(bench, q.factors);
    bool square = call->m == call->n;
    for (int64_t i = 0; i < call->n - square; i++)
        workbench_expect(bench, factors[i] != 0);
    workbench_deliver(bench, P_A, a, triangle('U'));
    scale_lines(bench, 'R', a, factors);
    workbench_deliver(bench, P_A, a, BELOW_THE_DIAGONAL);
    if (!workbench_is_live(bench))
        return;

    double *first_elements = call->at[P_TAU];
    for (int64_t i = 0; i < call->n; i++)
        first_elements[i] = factors[i];
    if (square) {
        double *last = (double *)operand_at(lapack_operand(call, P_A), TYPE_F64, call->n - 1, call->n - 1);
        *last *= 1 - factors[call->n - 1];
        first_elements[call->n - 1] = fabs(*last);
    }
    lapack_set_integer(call, P_COUNT, 0, call->n);
}
