/* Scalars and results, in the type of their call's sums. */
#pragma once

#include "call/routine.h"

#include <math.h>

/* Real and imaginary part; the second is zero in a real scalar. cuBLAS reads complex scalars 16 bytes at a time. */
union scalar {
    _Alignas(16) float f32[2];
    double f64[2];
    uint32_t bits32[2];
    uint64_t bits64[2];
    int64_t index; /* What i?amax found, counted from 1. */
};

static inline union scalar scalar_one(enum type type)
{
    if (type_is_integer(type))
        return (union scalar){.bits64 = {1}};
    return type_is_double(type) ? (union scalar){.f64 = {1}} : (union scalar){.f32 = {1}};
}

/* Flips a sign bit: 0 for the real part, 1 for the imaginary. */
static inline union scalar scalar_flip(union scalar scalar, enum type type, int part)
{
    if (type_is_double(type))
        scalar.bits64[part] ^= UINT64_C(1) << 63;
    else
        scalar.bits32[part] ^= UINT32_C(1) << 31;
    return scalar;
}

/* Looks at bits, since comparing a signalling NaN would raise a flag. */
static inline bool scalar_is_zero(const union scalar *scalar, enum type type)
{
    if (type_is_integer(type))
        return scalar->bits64[0] == 0;
    if (type_is_double(type))
        return (scalar->bits64[0] | scalar->bits64[1]) << 1 == 0;
    return (scalar->bits32[0] | scalar->bits32[1]) << 1 == 0;
}

/* In an array of this type's precision, counting real and imaginary parts alike. */
static inline double real_at(const void *array, enum type type, int64_t index)
{
    return type_is_double(type) ? ((const double *)array)[index] : ((const float *)array)[index];
}

static inline void set_real(void *array, enum type type, int64_t index, double value)
{
    if (type_is_double(type))
        ((double *)array)[index] = value;
    else
        ((float *)array)[index] = (float)value;
}

/* Of a whole element. */
static inline double magnitude_at(const void *array, enum type type, int64_t index)
{
    return type_is_complex(type) ? hypot(real_at(array, type, 2 * index), real_at(array, type, 2 * index + 1))
                                 : fabs(real_at(array, type, index));
}
