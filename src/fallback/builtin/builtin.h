/* The built-in BLAS: every routine, on the calling thread, with Netlib's checks and its rules for special values. */
#pragma once

#include "fallback/xerbla.h"

/* Takes a call in either layout, valid or not; a valid one must be in one of BLAS's types or in 64-bit integers, and no
 * batch. Needs no memory, though level 3 is faster with some. */
union scalar builtin_run(const struct call *call, const struct origin *origin);

/* template.h, for each instruction set and type. A kernel takes valid column-major calls. */
typedef union scalar kernel(const struct call *call);
kernel portable_f32, portable_f64, portable_c32, portable_c64;
kernel avx2_f32, avx2_f64, avx2_c32, avx2_c64;
kernel avx512_f32, avx512_f64, avx512_c32, avx512_c64;
