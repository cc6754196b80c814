/* The routine table and the spellings of its names, as constant data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum type { TYPE_F32, TYPE_F64, TYPE_C32, TYPE_C64, TYPE_COUNT };

static inline bool type_is_complex(enum type type)
{
    return type >= TYPE_C32;
}

static inline bool type_is_double(enum type type)
{
    return type == TYPE_F64 || type == TYPE_C64;
}

static inline int64_t type_size(enum type type)
{
    return INT64_C(4) << (type_is_complex(type) + type_is_double(type));
}

static inline enum type type_real_part(enum type type)
{
    return type_is_double(type) ? TYPE_F64 : TYPE_F32;
}

/* The distance from 1 to the next number. */
static inline double type_precision(enum type type)
{
    return type_is_double(type) ? 0x1p-52 : 0x1p-23;
}

/* What a routine computes, whatever its storage. In LAPACK and level 2, a real symmetric matrix counts as Hermitian. */
/* clang-format off */
enum operation {
    OP_GESV, OP_GETRF, OP_GETRS, OP_GETRI, OP_POSV, OP_POTRF, OP_POTRS, OP_POTRI, OP_TRTRS, OP_TRTRI,
    OP_GEQRF, OP_UNGQR, OP_UNMQR, OP_GELS, OP_GELSD, OP_QRDC2, OP_GESVD, OP_GESDD,
    OP_HEEV, OP_HEEVD, OP_HEEVR, OP_HEEVX, OP_HEGVD, OP_HEGVX, OP_GEEV, OP_GEEVX,
    OP_AXPY, OP_AXPBY, OP_COPY, OP_SWAP, OP_SCAL, OP_REAL_SCAL, OP_ROT, OP_ROTM, OP_DOT, OP_DOTC, OP_NRM2, OP_ASUM,
    OP_IAMAX, OP_SDSDOT, OP_DSDOT, OP_ROTG, OP_ROTMG, OP_CABS1,
    OP_GEMV, OP_GER, OP_GERC, OP_HEMV, OP_TRMV, OP_TRSV, OP_HER, OP_HER2, OP_OMATCOPY,
    OP_GEMM, OP_GEMMTR, OP_SYRK, OP_HERK, OP_SYR2K, OP_HER2K, OP_SYMM, OP_HEMM, OP_TRMM, OP_TRSM,
    OP_COUNT
};
/* clang-format on */

/* How the matrix A is stored. */
enum matrix_storage { NO_MATRIX, FULL, BANDED, PACKED };

/* A value is of the routine's type, and a real of its real part's. CBLAS counts an index from 0, and returns a complex
 * value through a last argument, under a name that ends in _sub. */
enum result { RESULT_NONE, RESULT_VALUE, RESULT_REAL, RESULT_DOUBLE, RESULT_INDEX };

/* Fortran passes everything by address, and appends a length for each flag. CBLAS starts with the layout where there
 * is a matrix, and passes flags as enumerations, and integers and real scalars by value. */
/* clang-format off */
enum argument {
    ARG_END,
    ARG_LAYOUT, ARG_TRANS_A, ARG_TRANS_B, ARG_UPLO, ARG_SIDE, ARG_DIAG,
    ARG_M, ARG_N, ARG_K, ARG_KL, ARG_KU,
    ARG_LDA, ARG_LDB, ARG_LDC, ARG_INCX, ARG_INCY, /* These two rows follow enum role. */
    ARG_A, ARG_B, ARG_C, ARG_X, ARG_Y,
    ARG_ALPHA, ARG_BETA, ARG_REAL_ALPHA, ARG_REAL_BETA,
};
/* clang-format on */

enum argument_kind { KIND_FLAG, KIND_SIZE, KIND_STRIDE, KIND_ARRAY, KIND_SCALAR };

static inline enum argument_kind argument_kind(enum argument argument)
{
    return argument < ARG_M       ? KIND_FLAG
           : argument < ARG_LDA   ? KIND_SIZE
           : argument < ARG_A     ? KIND_STRIDE
           : argument < ARG_ALPHA ? KIND_ARRAY
                                  : KIND_SCALAR;
}

enum { MOST_ARGUMENTS = 13 };

/* Holds no pointer, so that the table costs no relocation in the processes that merely inherit the preload. */
struct routine {
    char name[12];
    uint8_t type;
    uint8_t operation;
    uint8_t storage;
    uint8_t result;
    uint8_t arguments[MOST_ARGUMENTS + 1]; /* Ends with ARG_END. lapack.h has LAPACK's. */
};

enum {
#define ROUTINE(name, ...) ROUTINE_##name,
#include "call/routines.def"
    BLAS_ROUTINE_COUNT,
    LAST_BLAS_ROUTINE = BLAS_ROUTINE_COUNT - 1,
#define LAPACK(name, ...) ROUTINE_##name,
#include "call/lapack.def"
    ROUTINE_COUNT
};

extern const struct routine routines[ROUTINE_COUNT];

/* The first routine that does this operation in this type, or NULL. */
const struct routine *routine_for(enum operation operation, enum type type);

static inline bool routine_is_level_3(const struct routine *routine)
{
    return routine->operation >= OP_GEMM;
}

static inline bool routine_is_lapack(const struct routine *routine)
{
    return routine->operation <= OP_GEEVX;
}

/* gemv, symv, hemv, trmv and trsv. */
static inline bool routine_is_matrix_vector(const struct routine *routine)
{
    enum operation operation = (enum operation)routine->operation;
    return routine->storage == FULL && (operation == OP_GEMV || (operation >= OP_HEMV && operation <= OP_TRSV));
}

static inline bool routine_can_be_lifted(const struct routine *routine)
{
    return routine_is_matrix_vector(routine) || routine_is_level_3(routine) || routine_is_lapack(routine);
}

/* Whether CBLAS puts a layout before the arguments that Fortran has. */
static inline bool routine_gains_layout(const struct routine *routine)
{
    return routine->storage != NO_MATRIX && routine->arguments[0] != ARG_LAYOUT;
}

static inline enum type routine_scalar_type(const struct routine *routine, enum argument scalar)
{
    return scalar >= ARG_REAL_ALPHA ? type_real_part((enum type)routine->type) : (enum type)routine->type;
}

/* For a routine that returns a number other than an index. */
static inline enum type routine_result_type(const struct routine *routine)
{
    return routine->result == RESULT_VALUE  ? (enum type)routine->type
           : routine->result == RESULT_REAL ? type_real_part((enum type)routine->type)
                                            : TYPE_F64;
}

static inline bool routine_returns_complex(const struct routine *routine)
{
    return routine->result == RESULT_VALUE && type_is_complex((enum type)routine->type);
}

enum spelling {
#define SPELLING(id, ...) id,
#include "call/spellings.def"
    SPELLING_COUNT
};

extern const struct spelling_rule {
    char prefix[16];
    char suffix[8];
    bool cblas;
    uint8_t bits;
} spellings[SPELLING_COUNT];

struct symbol_name {
    char text[48];
};

struct symbol_name routine_symbol(const struct routine *routine, enum spelling spelling);

/* How a function takes its arguments. */
struct convention {
    bool cblas;
    bool wide;                /* Integers have 64 bits. */
    bool complex_by_argument; /* Intel and f2c: a complex result goes through a hidden first argument. */
    bool float_as_double;     /* f2c: a single-precision result is returned as a double. */
};

/* The convention with everything cleared that makes no difference to this routine. */
struct convention convention_for(const struct routine *routine, struct convention convention);
