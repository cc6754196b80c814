/* Level-3 routines on the simulated GPU, computed by Netlib's BLAS. */
#pragma once

#include "sim/netlib.h"

struct sim_kernel {
    char type;
    const char *routine;
    char side, uplo, trans_a, trans_b, diag;
    int m, n, k;
    const void *alpha, *beta;  /* Read at the launch. */
    struct sim_matrix a, b, c; /* trmm and trsm take b to c, which may be the same. */
    bool sloppy;               /* Round the result as a lower-precision mode would. */
};

enum sim_status sim_launch(struct sim_stream *stream, const struct sim_kernel *kernel);
