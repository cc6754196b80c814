/* Element types, and the mixtures of them in which a call can compute. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Up to TYPE_I8, these are blaslift.h's. The last two are only ever the type of an operand. */
/* clang-format off */
enum type {
    TYPE_F32, TYPE_F64, TYPE_C32, TYPE_C64, TYPE_BF16, TYPE_F16, TYPE_I64,
    TYPE_BF16_TO_F32, TYPE_F16_TO_F32, TYPE_I8_TO_I32, TYPE_F32_TO_F64, TYPE_C32_TO_C64,
    TYPE_F32_VIA_F64, TYPE_C32_VIA_C64,
    TYPE_I8, TYPE_I32,
    TYPE_COUNT,
    BLAS_TYPES = TYPE_BF16
};

static const struct {
    uint8_t inputs, sums, output, input_size;
} type_facts[TYPE_COUNT] = {
    [TYPE_F32]         = {TYPE_F32,  TYPE_F32, TYPE_F32,  4},
    [TYPE_F64]         = {TYPE_F64,  TYPE_F64, TYPE_F64,  8},
    [TYPE_C32]         = {TYPE_C32,  TYPE_C32, TYPE_C32,  8},
    [TYPE_C64]         = {TYPE_C64,  TYPE_C64, TYPE_C64,  16},
    [TYPE_BF16]        = {TYPE_BF16, TYPE_F32, TYPE_BF16, 2},
    [TYPE_F16]         = {TYPE_F16,  TYPE_F32, TYPE_F16,  2},
    [TYPE_I64]         = {TYPE_I64,  TYPE_I64, TYPE_I64,  8},
    [TYPE_BF16_TO_F32] = {TYPE_BF16, TYPE_F32, TYPE_F32,  2},
    [TYPE_F16_TO_F32]  = {TYPE_F16,  TYPE_F32, TYPE_F32,  2},
    [TYPE_I8_TO_I32]   = {TYPE_I8,   TYPE_I32, TYPE_I32,  1},
    [TYPE_F32_TO_F64]  = {TYPE_F32,  TYPE_F64, TYPE_F64,  4},
    [TYPE_C32_TO_C64]  = {TYPE_C32,  TYPE_C64, TYPE_C64,  8},
    [TYPE_F32_VIA_F64] = {TYPE_F32,  TYPE_F64, TYPE_F32,  4},
    [TYPE_C32_VIA_C64] = {TYPE_C32,  TYPE_C64, TYPE_C32,  8},
    [TYPE_I8]          = {TYPE_I8,   TYPE_I32, TYPE_I8,   1},
    [TYPE_I32]         = {TYPE_I32,  TYPE_I32, TYPE_I32,  4},
};
/* clang-format on */

static inline bool type_is_blas(enum type type)
{
    return type < BLAS_TYPES;
}

static inline enum type type_of_inputs(enum type type)
{
    return (enum type)type_facts[type].inputs;
}

/* Also that of alpha and beta. */
static inline enum type type_of_sums(enum type type)
{
    return (enum type)type_facts[type].sums;
}

static inline enum type type_of_output(enum type type)
{
    return (enum type)type_facts[type].output;
}

/* Of a mixture's inputs. */
static inline int64_t type_size(enum type type)
{
    return type_facts[type].input_size;
}

/* The next four ask about a mixture's sums. */
static inline bool type_is_complex(enum type type)
{
    return type_of_sums(type) == TYPE_C32 || type_of_sums(type) == TYPE_C64;
}

static inline bool type_is_double(enum type type)
{
    return type_of_sums(type) == TYPE_F64 || type_of_sums(type) == TYPE_C64;
}

static inline bool type_is_integer(enum type type)
{
    return type_of_sums(type) == TYPE_I32 || type_of_sums(type) == TYPE_I64;
}

static inline enum type type_real_part(enum type type)
{
    return type_is_double(type) ? TYPE_F64 : TYPE_F32;
}

/* Then a sum must not be cut into pieces that meet in the output, or it would be rounded more than once. */
static inline bool type_rounds_sums(enum type type)
{
    return type_of_output(type) != type_of_sums(type);
}

/* The CPU multiplies 8-bit integers as floats, which is exact. */
static inline enum type type_on_cpu(enum type type)
{
    return type == TYPE_I8_TO_I32 ? TYPE_F32 : type_of_sums(type);
}

/* cuBLAS can be relied on to multiply bytes only as A' B, with all sizes, strides and addresses multiples of four. */
static inline int64_t type_grain_on_gpu(enum type type)
{
    return type_size(type) == 1 ? 4 : 1;
}

/* The distance from 1 to the next number. */
static inline double type_precision(enum type type)
{
    return type_is_double(type) ? 0x1p-52 : 0x1p-23;
}
