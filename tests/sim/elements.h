/* Elements of every type as long doubles, by plain arithmetic and none of blaslift's conversions. */
#pragma once

#include "call/type.h"

#include <complex.h>
#include <math.h>

typedef long double complex exact;

static inline int fraction_bits(enum type type)
{
    return type == TYPE_BF16 ? 7 : type == TYPE_F16 ? 10 : type_is_double(type) ? 52 : 23;
}

/* Of the smallest normal number. */
static inline int least_exponent(enum type type)
{
    return type == TYPE_F16 ? -14 : type_is_double(type) ? -1022 : -126;
}

static inline long double half_value(enum type type, uint16_t bits)
{
    const int places = type == TYPE_BF16 ? 7 : 10;
    int fraction = bits & ((1 << places) - 1);
    int exponent = (bits & 0x7fff) >> places;
    long double size =
        ldexpl(fraction + (exponent ? 1 << places : 0), least_exponent(type) + (exponent ? exponent - 1 : 0) - places);
    if (exponent == 0x7fff >> places)
        size = fraction ? NAN : INFINITY;
    return bits >> 15 ? -size : size;
}

static inline uint16_t half_bits(enum type type, long double value)
{
    const int places = type == TYPE_BF16 ? 7 : 10;
    int infinity = 0x7fff >> places << places;
    if (isnan(value))
        return 0x7fff;
    long double size = fminl(fabsl(value), 0x1p200L);
    int exponent = size < ldexpl(1, least_exponent(type)) ? least_exponent(type) : ilogbl(size);
    long bits = lrintl(ldexpl(size, places - exponent)) + (exponent - least_exponent(type)) * (1L << places);
    return (uint16_t)((bits < infinity ? bits : infinity) | (signbit(value) ? 0x8000 : 0));
}

static inline exact element_get(enum type type, const void *at)
{
    switch (type) {
    case TYPE_F32:
        return *(const float *)at;
    case TYPE_F64:
        return *(const double *)at;
    case TYPE_C32:
        return *(const float complex *)at;
    case TYPE_C64:
        return *(const double complex *)at;
    case TYPE_I8:
        return *(const int8_t *)at;
    case TYPE_I32:
        return *(const int32_t *)at;
    case TYPE_I64:
        return *(const int64_t *)at;
    default:
        return half_value(type, *(const uint16_t *)at);
    }
}

/* Integers wrap. */
static inline void element_put(enum type type, void *at, exact value)
{
    if (type == TYPE_F32)
        *(float *)at = (float)creall(value);
    else if (type == TYPE_F64)
        *(double *)at = (double)creall(value);
    else if (type == TYPE_C32)
        *(float complex *)at = (float complex)value;
    else if (type == TYPE_C64)
        *(double complex *)at = (double complex)value;
    else if (type == TYPE_I8)
        *(uint8_t *)at = (uint8_t)llrintl(creall(value));
    else if (type == TYPE_I32)
        *(uint32_t *)at = (uint32_t)llrintl(creall(value));
    else if (type == TYPE_I64)
        *(int64_t *)at = llrintl(creall(value));
    else
        *(uint16_t *)at = half_bits(type, creall(value));
}
