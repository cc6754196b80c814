/* The call record: one BLAS call with 64-bit sizes and its element type as data, whatever name it came through. */
#pragma once

#include "call/routine.h"
#include "call/scalar.h"

enum role { ROLE_A, ROLE_B, ROLE_C, ROLE_COUNT };

struct operand {
    char *data;
    int64_t stride; /* The leading dimension, in elements. */
};

/* The arrays in the unions give the same fields by argument, for code that walks a routine's argument list. */
struct call {
    const struct routine *routine;
    union {
        /* Fortran's letters in upper case. The layout is 'C' for column-major or 'R' for row-major. */
        struct {
            char layout, trans_a, trans_b;
        };
        char flags[ARG_M - ARG_LAYOUT];
    };
    union {
        struct {
            int64_t m, n, k;
        };
        int64_t sizes[ARG_LDA - ARG_M];
    };
    union {
        struct {
            struct operand a, b, c;
        };
        struct operand operands[ROLE_COUNT];
    };
    union {
        struct {
            union scalar alpha, beta;
        };
        union scalar scalars[2];
    };
};

/* A rectangle of a matrix. */
struct block {
    int64_t row, column;
    int64_t rows, columns;
};

static inline bool block_is_empty(struct block block)
{
    return block.rows <= 0 || block.columns <= 0;
}

static inline enum type call_type(const struct call *call)
{
    return call->routine->type;
}

/* The whole of an operand, before any transposition. Empty where the routine has no such operand. */
struct block call_extent(const struct call *call, enum role role);

/* The same computation on the same memory, in column-major terms. */
struct call call_in_column_major(const struct call *call);

/* The product of the call's sizes, saturating: the measure of smallness that the entry points use. */
uint64_t call_volume(const struct call *call);

/* Real floating-point operations in a valid call. */
double call_flops(const struct call *call);

/* CBLAS's enumerations and Fortran's letters. An unknown value becomes one that is invalid on the other side. */
char flag_from_cblas(enum argument flag, int value);
int flag_to_cblas(enum argument flag, char letter);
