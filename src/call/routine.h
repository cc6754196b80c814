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

enum operation { OP_GEMM, OP_COUNT };

enum result { RESULT_NONE };

/* Fortran passes everything by address, and appends a length for each flag. CBLAS starts with the layout where there
 * is a matrix, and passes flags as enumerations, and integers and real scalars by value. */
enum argument {
    ARG_END,
    /* Flags */
    ARG_LAYOUT,
    ARG_TRANS_A,
    ARG_TRANS_B,
    /* Sizes */
    ARG_M,
    ARG_N,
    ARG_K,
    /* Strides and arrays, each in the order of enum role */
    ARG_LDA,
    ARG_LDB,
    ARG_LDC,
    ARG_A,
    ARG_B,
    ARG_C,
    /* Scalars */
    ARG_ALPHA,
    ARG_BETA,
};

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
    uint8_t result;
    uint8_t arguments[MOST_ARGUMENTS + 1]; /* Ends with ARG_END. */
};

enum {
#define ROUTINE(name, ...) ROUTINE_##name,
#include "call/routines.def"
    ROUTINE_COUNT
};

extern const struct routine routines[ROUTINE_COUNT];

/* The first routine that does this operation in this type, or NULL. */
const struct routine *routine_for(enum operation operation, enum type type);

bool routine_takes(const struct routine *routine, enum argument argument);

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
    bool wide; /* Integers have 64 bits. */
};
