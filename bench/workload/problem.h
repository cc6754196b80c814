/* One BLAS call with generated operands, and its answer in higher precision. */
#pragma once

#include "workload/family.h"

/* Holds no pointer, so that it can be sent to another process. Fields that the family lacks are ignored. */
struct request {
    int family;
    char type;
    bool row_major;
    char trans_a, trans_b, uplo, side, diag;
    int64_t m, n, k;
    double complex alpha, beta;
    int64_t padding; /* Added to each leading dimension. */
};

enum { A, B, C, OPERANDS };

struct factor {
    int operand;
    char transpose;
};

struct term {
    exact scale;
    struct factor left, right;
};

struct problem {
    struct request request;
    const struct family *family;
    struct matrix operands[OPERANDS];
    int output;
    struct term terms[2];
    int term_count;
    int64_t depth; /* The length of each term's sum. */
};

/* Column-major, untransposed, lower, left, non-unit, alpha 1 and beta 0. The routine must exist. */
struct request request_plain(const char *routine, int64_t m, int64_t n, int64_t k);

/* Draws the flags that are valid for the request's routine. */
void request_draw_flags(struct request *request, uint64_t *random);

/* The column-major level-3 request that does the same work. */
struct request request_by_columns(const struct request *request);

struct description {
    char text[160];
};

struct description request_describe(const struct request *request);

/* Describes the operands. The caller then gives each one matrix_bytes of memory. */
void problem_begin(struct problem *problem, const struct request *request);

/* Changes what matrix_fill will write. */
void problem_reseed(struct problem *problem, uint64_t seed);

bool problem_reads_output(const struct problem *problem);
double problem_flops(const struct problem *problem);

/* The error in one stored element of the output, as a share of what rounding may cause: above 1 is wrong. */
double problem_error_at(const struct problem *problem, int64_t row, int64_t column);
