/* cuBLAS's handles and modes. */

#include "sim/blas.h"

#include <stdlib.h>

enum { STATUS_EXECUTION_FAILED = 13, PEDANTIC_MATH = 2 };

int blas_code(enum sim_status status)
{
    return status == SIM_OK ? 0 : STATUS_EXECUTION_FAILED;
}

bool blas_prepare(const struct sim_handle *handle, char type)
{
    bool single = type == 's' || type == 'c';
    return handle->math != PEDANTIC_MATH && getenv(single ? "NVIDIA_TF32_OVERRIDE" : "CUBLAS_EMULATE_DOUBLE_PRECISION");
}

#pragma GCC visibility push(default)

#define RETURN_AFTER(...) return blas_code(SIM_CALL(__VA_ARGS__, SIM_OK))

int cublasCreate_v2(struct sim_handle **handle)
{
    RETURN_AFTER(*handle = sim_create_handle());
}

int cublasDestroy_v2(struct sim_handle *handle)
{
    RETURN_AFTER(sim_destroy_handle(handle));
}

int cublasSetStream_v2(struct sim_handle *handle, struct sim_stream *stream)
{
    RETURN_AFTER(handle->stream = stream);
}

int cublasSetMathMode(struct sim_handle *handle, int mode)
{
    RETURN_AFTER(handle->math = mode);
}

int cublasSetAtomicsMode(struct sim_handle *handle, int mode)
{
    RETURN_AFTER(handle->uses_atomics = mode);
}

int cublasSetPointerMode_v2(struct sim_handle *handle, int mode)
{
    RETURN_AFTER(handle->has_device_scalars = mode);
}
