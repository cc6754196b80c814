/* What blas.c needs of each vendor's BLAS stand-in. */
#pragma once

#include "sim/device.h"

int blas_code(enum sim_status status);

/* Before each product. Returns whether it is to be rounded as a lower-precision mode would. */
bool blas_prepare(const struct sim_handle *handle, char type);
