#include "offload/lapack/algebra.h"

#include "loader/compute.h"

#include <string.h>

static struct resident zeros_like(struct workbench *bench, struct resident matrix)
{
    return resident_zeros(bench, matrix.type, matrix.rows, matrix.columns);
}

static void rearrange(struct workbench *bench, struct resident to, char trans, struct resident from)
{
    if (!workbench_is_live(bench))
        return;
    const struct device_table *table = bench->gpu->table;
    union scalar one = scalar_one(to.type);
    union scalar zero = {0};
    workbench_check(bench,
                    table->call.geam[to.type](bench->gpu->blas, device_transposition(table, trans),
                                              table->value.no_transpose, (int)to.rows, (int)to.columns, &one, from.data,
                                              (int)from.stride, &zero, to.data, (int)to.stride, to.data,
                                              (int)to.stride),
                    "geam");
}

void copy_into(struct workbench *bench, struct resident to, struct resident from)
{
    rearrange(bench, to, 'N', from);
}

struct resident copy_of(struct workbench *bench, struct resident matrix)
{
    struct resident copy = zeros_like(bench, matrix);
    copy_into(bench, copy, matrix);
    return copy;
}

void adjoint_into(struct workbench *bench, struct resident to, struct resident from)
{
    rearrange(bench, to, 'C', from);
}

struct resident adjoint_of(struct workbench *bench, struct resident matrix)
{
    struct resident adjoint = resident_zeros(bench, matrix.type, matrix.columns, matrix.rows);
    adjoint_into(bench, adjoint, matrix);
    return adjoint;
}

/* A row of these numbers in the matrices' type; of ones, without any. */
static struct resident upload_row(struct workbench *bench, enum type type, int64_t length, const double *numbers)
{
    struct resident row = resident_zeros(bench, type, 1, length);
    memset(bench->fetched, 0, length * type_size(type));
    for (int64_t i = 0; i < length; i++)
        set_real(bench->fetched, type, i << type_is_complex(type), numbers ? numbers[i] : 1);
    workbench_upload(bench, row, (struct operand){bench->fetched, 1}, WHOLE);
    return row;
}

struct resident identity(struct workbench *bench, enum type type, int64_t rows, int64_t columns)
{
    struct resident matrix = resident_zeros(bench, type, rows, columns);
    struct resident diagonal = resident_diagonal(matrix);
    /* The host vectors are as long as A's shorter side, and this may be as long as the other. */
    int64_t step = smaller(bench->call->m, bench->call->n);
    struct resident ones = upload_row(bench, type, smaller(step, diagonal.columns), NULL);
    for (int64_t done = 0; done < diagonal.columns; done += step)
        copy_into(bench, resident_view(diagonal, (struct block){0, done, 1, smaller(step, diagonal.columns - done)}),
                  ones);
    return matrix;
}

static void compute(struct workbench *bench, enum operation operation, struct resident output, struct call call)
{
    if (!workbench_is_live(bench))
        return;
    call.routine = routine_for(operation, output.type);
    call.m = output.rows;
    call.n = output.columns;
    call.c = resident_operand(output);
    call.alpha = scalar_one(output.type);
    workbench_check(bench, device_compute(bench->gpu->table, bench->gpu->blas, &call), call.routine->name);
}

static struct call product_call(char trans_a, struct resident a, char trans_b, struct resident b)
{
    return (struct call){.trans_a = trans_a,
                         .trans_b = trans_b,
                         .k = trans_a == 'N' ? a.columns : a.rows,
                         .a = resident_operand(a),
                         .b = resident_operand(b)};
}

struct resident product(struct workbench *bench, char trans_a, struct resident a, char trans_b, struct resident b)
{
    struct resident c =
        resident_zeros(bench, a.type, trans_a == 'N' ? a.rows : a.columns, trans_b == 'N' ? b.columns : b.rows);
    compute(bench, OP_GEMM, c, product_call(trans_a, a, trans_b, b));
    return c;
}

static struct call triangular_call(char side, struct triangular a, struct resident b)
{
    return (struct call){.side = side,
                         .uplo = a.uplo,
                         .trans_a = a.trans,
                         .diag = a.diag,
                         .a = resident_operand(a.matrix),
                         .b = resident_operand(b)};
}

void solve_triangular(struct workbench *bench, char side, struct triangular a, struct resident b)
{
    compute(bench, OP_TRSM, b, triangular_call(side, a, b));
}

struct resident multiply_triangular(struct workbench *bench, char side, struct triangular a, struct resident b)
{
    struct resident c = zeros_like(bench, b);
    compute(bench, OP_TRMM, c, triangular_call(side, a, b));
    return c;
}

/* There is no kernel of blaslift's own to do this, but a product with the identity is exact. */
static struct resident filled(struct workbench *bench, enum operation operation, struct triangular a)
{
    struct resident whole = zeros_like(bench, a.matrix);
    int64_t mark = bench->used_bytes;
    compute(bench, operation, whole, triangular_call('L', a, identity(bench, whole.type, whole.rows, whole.columns)));
    bench->used_bytes = mark;
    return whole;
}

struct resident filled_with_zeros(struct workbench *bench, struct triangular a)
{
    return filled(bench, OP_TRMM, a);
}

struct resident filled_as_hermitian(struct workbench *bench, struct resident a, char uplo)
{
    return filled(bench, type_is_complex(a.type) ? OP_HEMM : OP_SYMM, triangular(a, uplo, 'N'));
}

void scale_lines(struct workbench *bench, char side, struct resident matrix, const double *factors)
{
    struct resident row = upload_row(bench, matrix.type, side == 'L' ? matrix.rows : matrix.columns, factors);
    if (!workbench_is_live(bench))
        return;
    const struct device_table *table = bench->gpu->table;
    workbench_check(bench,
                    table->call.dgmm[matrix.type](bench->gpu->blas, device_side(table, side), (int)matrix.rows,
                                                  (int)matrix.columns, matrix.data, (int)matrix.stride, row.data, 1,
                                                  matrix.data, (int)matrix.stride),
                    "dgmm");
}

/* Whether a b' is c, which it spoils, within a third of the bound of LAPACK's own tests on the average column. */
static bool agree(struct workbench *bench, struct resident a, struct resident b, struct resident c)
{
    double size = workbench_sum(bench, c);
    struct call difference = product_call('N', a, 'C', b);
    difference.beta = scalar_flip(scalar_one(c.type), c.type, 0);
    compute(bench, OP_GEMM, c, difference);
    double error = workbench_sum(bench, c);
    return workbench_is_live(bench) && error <= 10 * (double)c.rows * type_precision(c.type) * size;
}

bool is_unitary(struct workbench *bench, struct resident u)
{
    int64_t mark = bench->used_bytes;
    bool unitary = agree(bench, u, u, identity(bench, u.type, u.rows, u.rows));
    bench->used_bytes = mark;
    return unitary;
}

bool is_product(struct workbench *bench, struct resident a, struct resident u, const double *values, struct resident v)
{
    int64_t mark = bench->used_bytes;
    struct resident scaled = copy_of(bench, u);
    scale_lines(bench, 'R', scaled, values);
    bool equal = agree(bench, scaled, v, copy_of(bench, a));
    bench->used_bytes = mark;
    return equal;
}
