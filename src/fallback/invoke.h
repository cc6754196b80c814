/* Turns a call record back into arguments. */
#pragma once

#include "call/call.h"

/* Calls a BLAS function, passing hidden string lengths. The call's integers must fit the convention, and a row-major
 * call needs a CBLAS function. */
union scalar invoke(const void *function, struct convention convention, const struct call *call);

/* Calls a gemm on each member of a range, with little more than the call between one and the next. */
void invoke_on_members(const void *gemm, struct convention convention, const struct call *batch, int64_t first,
                       int64_t end);
