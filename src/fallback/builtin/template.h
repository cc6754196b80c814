/* The built-in BLAS for one element type and one instruction set. A kernels_*.c file chooses the type by defining
 * KERNEL_TYPE, IS_DOUBLE and IS_COMPLEX; the compiler's flags choose the instructions, which KERNEL_SET names. */
#pragma once

#include "fallback/builtin/builtin.h"
#include "fallback/builtin/elementwise.h"
#include "fallback/builtin/givens.h"
#include "fallback/builtin/level1.h"
#include "fallback/builtin/level2.h"
#include "fallback/builtin/level3.h"

union scalar KERNEL_NAME(KERNEL_TYPE)(const struct call *call)
{
    enum operation operation = call->routine->operation;
    if (operation < OP_ROTG)
        return run_level_1(call);
    if (operation < OP_GEMV)
        return run_scalar_routine(call);
    if (operation < OP_OMATCOPY)
        run_level_2(call);
    else if (operation < OP_MIN_PLUS)
        run_elementwise(call);
    else
        run_level_3(call);
    return to_scalar(0);
}
