#include "workload/problem.h"

#include "support/numbers.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct request request_plain(const char *routine, int64_t m, int64_t n, int64_t k)
{
    struct request request = {
        .trans_a = 'N', .trans_b = 'N', .uplo = 'L', .side = 'L', .diag = 'N', .m = m, .n = n, .k = k, .alpha = 1};
    request.family = family_find(routine, &request.type);
    return request;
}

void request_draw_flags(struct request *request, uint64_t *random)
{
    const struct family *family = &families[request->family];
    bool restricted = is_complex(request->type) && (family->form == FORM_RANK_K || family->form == FORM_RANK_2K);
    request->trans_a = random_letter(random, !restricted ? "NNTC" : family->structure == HERMITIAN ? "NC" : "NT");
    request->trans_b = random_letter(random, "NNTC");
    request->uplo = random_letter(random, "UL");
    request->side = random_letter(random, "LR");
    request->diag = random_letter(random, "NU");
}

struct request request_by_columns(const struct request *request)
{
    struct request result = *request;
    if (!request->row_major)
        return result;
    const struct family *family = &families[request->family];
    result.row_major = false;
    result.uplo = request->uplo == 'U' ? 'L' : 'U';
    result.side = request->side == 'L' ? 'R' : 'L';
    if (family_takes(family, "m")) {
        result.m = request->n;
        result.n = request->m;
    }
    if (family->form == FORM_PRODUCT) {
        result.trans_a = request->trans_b;
        result.trans_b = request->trans_a;
    } else if (family->form != FORM_SIDED) {
        result.trans_a = (char)(request->trans_a != 'N' ? 'N' : family->structure == HERMITIAN ? 'C' : 'T');
    }
    return result;
}

struct description request_describe(const struct request *request)
{
    const struct family *family = &families[request->family];
    struct description description;
    FILE *text = fmemopen(description.text, sizeof description.text, "w");
    fprintf(text, "%c%s ", request->type, family->name);
    const char *flag_names[] = {"side", "uplo", "transa", "transb", "diag"};
    const char flags[] = {request->side, request->uplo, request->trans_a, request->trans_b, request->diag};
    for (int i = 0; i < COUNT_OF(flags); i++)
        if (family_takes(family, flag_names[i]))
            fputc(flags[i], text);
    const char *size_names[] = {"m", "n", "k"};
    const int64_t sizes[] = {request->m, request->n, request->k};
    for (int i = 0, printed = 0; i < COUNT_OF(sizes); i++)
        if (family_takes(family, size_names[i]))
            fprintf(text, "%c%" PRId64, printed++ ? 'x' : ' ', sizes[i]);
    fprintf(text, "%s%s%s", request->beta != 0 && family_takes(family, "beta") ? " beta" : "",
            request->padding ? " padded" : "", request->row_major ? " rows" : "");
    fclose(text);
    return description;
}

static struct matrix *shape(struct problem *problem, int operand, int64_t rows, int64_t columns, char transpose)
{
    struct matrix *matrix = &problem->operands[operand];
    *matrix = (struct matrix){.type = problem->request.type,
                              .rows = transpose == 'N' ? rows : columns,
                              .columns = transpose == 'N' ? columns : rows,
                              .row_major = problem->request.row_major};
    matrix->below = matrix->rows;
    matrix->above = matrix->columns;
    return matrix;
}

static void give_structure(const struct problem *problem, struct matrix *matrix)
{
    const struct family *family = problem->family;
    matrix->structure = family->structure;
    matrix->storage = family->storage;
    matrix->well_conditioned = family->solves;
    matrix->unit_diagonal = family_takes(family, "diag") && problem->request.diag == 'U';
    if (family_takes(family, "uplo"))
        *(problem->request.uplo == 'U' ? &matrix->below : &matrix->above) = 0;
}

static void add_term(struct problem *problem, exact scale, struct factor left, struct factor right)
{
    problem->terms[problem->term_count++] = (struct term){scale, left, right};
}

static void shape_product(struct problem *problem, const struct request *request)
{
    int64_t m = family_takes(problem->family, "m") ? request->m : request->n;
    shape(problem, A, m, request->k, request->trans_a);
    shape(problem, B, request->k, request->n, request->trans_b);
    give_structure(problem, shape(problem, C, m, request->n, 'N'));
    add_term(problem, request->alpha, (struct factor){A, request->trans_a}, (struct factor){B, request->trans_b});
}

static void shape_sided(struct problem *problem, const struct request *request)
{
    bool left = request->side == 'L';
    problem->depth = left ? request->m : request->n;
    give_structure(problem, shape(problem, A, problem->depth, problem->depth, 'N'));
    shape(problem, B, request->m, request->n, 'N');
    struct factor a = {A, 'N'};
    struct factor b = {B, 'N'};
    if (problem->family->structure == TRIANGULAR) {
        problem->output = B;
        a.transpose = request->trans_a;
    } else {
        shape(problem, C, request->m, request->n, 'N');
    }
    add_term(problem, request->alpha, left ? a : b, left ? b : a);
}

static void shape_rank_update(struct problem *problem, const struct request *request)
{
    bool hermitian = problem->family->structure == HERMITIAN;
    char first = request->trans_a;
    char second = (char)(first != 'N' ? 'N' : hermitian ? 'C' : 'T');
    shape(problem, A, request->n, request->k, first);
    give_structure(problem, shape(problem, C, request->n, request->n, 'N'));
    if (problem->family->form == FORM_RANK_K) {
        add_term(problem, request->alpha, (struct factor){A, first}, (struct factor){A, second});
        return;
    }
    shape(problem, B, request->n, request->k, first);
    add_term(problem, request->alpha, (struct factor){A, first}, (struct factor){B, second});
    add_term(problem, hermitian ? conj(request->alpha) : request->alpha, (struct factor){B, first},
             (struct factor){A, second});
}

/* What the routine will see of a scalar. */
static double complex as_passed(const struct problem *problem, double complex value, const char *name,
                                const char *real_name, double complex otherwise)
{
    bool real = family_takes(problem->family, real_name);
    if (!real && !family_takes(problem->family, name))
        return otherwise;
    return (double complex)element_rounded(problem->request.type, real ? creal(value) : value);
}

void problem_begin(struct problem *problem, const struct request *request)
{
    *problem =
        (struct problem){.request = *request, .family = &families[request->family], .output = C, .depth = request->k};
    problem->request.alpha = as_passed(problem, request->alpha, "alpha", "ralpha", 1);
    problem->request.beta = as_passed(problem, request->beta, "beta", "rbeta", 0);
    request = &problem->request;
    switch (problem->family->form) {
    case FORM_PRODUCT:
        shape_product(problem, request);
        break;
    case FORM_SIDED:
        shape_sided(problem, request);
        break;
    case FORM_RANK_K:
    case FORM_RANK_2K:
        shape_rank_update(problem, request);
        break;
    }
    for (int i = 0; i < OPERANDS; i++)
        problem->operands[i].stride = matrix_least_stride(&problem->operands[i]) + request->padding;
}

void problem_reseed(struct problem *problem, uint64_t seed)
{
    for (int i = 0; i < OPERANDS; i++)
        problem->operands[i].seed = random_next(&seed);
}

bool problem_reads_output(const struct problem *problem)
{
    return problem->request.beta != 0 || problem->family->structure == TRIANGULAR;
}

double problem_flops(const struct problem *problem)
{
    double products = (double)matrix_stored_elements(&problem->operands[problem->output]) * (double)problem->depth;
    return (is_complex(problem->request.type) ? 8 : 2) * products * problem->term_count /
           (problem->family->structure == TRIANGULAR ? 2 : 1);
}

static long double magnitude(exact value)
{
    return fabsl(creall(value)) + fabsl(cimagl(value));
}

static exact factor_at(const struct problem *problem, struct factor factor, int64_t row, int64_t column)
{
    const struct matrix *matrix = &problem->operands[factor.operand];
    /* A solve is checked by multiplying its result back. */
    if (problem->family->solves && factor.operand == problem->output)
        return matrix_current(matrix, row, column);
    exact value = factor.transpose == 'N' ? matrix_initial(matrix, row, column) : matrix_initial(matrix, column, row);
    return factor.transpose == 'C' ? conjl(value) : value;
}

double problem_error_at(const struct problem *problem, int64_t row, int64_t column)
{
    const struct matrix *output = &problem->operands[problem->output];
    bool solves = problem->family->solves;
    exact expected = problem->request.beta * matrix_initial(output, row, column);
    long double scale = magnitude(expected);
    for (const struct term *term = problem->terms; term < problem->terms + problem->term_count; term++) {
        for (int64_t l = 0; l < problem->depth; l++) {
            exact product = factor_at(problem, term->left, row, l) * factor_at(problem, term->right, l, column);
            product *= solves ? 1 : term->scale;
            expected += product;
            scale += magnitude(product);
        }
    }
    exact found =
        solves ? problem->request.alpha * matrix_initial(output, row, column) : matrix_current(output, row, column);

    /* Rounding errors of random sign grow no faster than the sum of the magnitudes, so the bound needs no factor for
     * the depth. That keeps it tight enough to expose a lower precision. A solve's terms do not cancel, and need one.
     */
    long double epsilon = output->type == 's' || output->type == 'c' ? FLT_EPSILON : DBL_EPSILON;
    long double bound = epsilon * scale * (8 + (solves ? 2 * sqrtl(problem->depth) : 0));
    long double error = magnitude(found - expected);
    return error == 0 ? 0 : isnan(error) ? INFINITY : (double)(error / bound);
}
