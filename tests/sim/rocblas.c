/* rocBLAS's handles and modes, and its aborts. */

#include "sim/blas.h"
#include "sim/hip.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int blas_code(enum sim_status status)
{
    return status == SIM_OK ? 0 : ROCBLAS_DEGRADED;
}

static bool has_tensile_file(void)
{
    Dl_info self = {0};
    dladdr(has_tensile_file, &self);
    char folder[4096];
    snprintf(folder, sizeof folder, "%.*srocblas/library", (int)(basename(self.dli_fname) - self.dli_fname),
             self.dli_fname);
    const char *chosen = getenv("ROCBLAS_TENSILE_LIBPATH");
    char path[8192];
    snprintf(path, sizeof path, "%s/TensileLibrary_lazy_%s.dat", chosen ? chosen : folder,
             hip_architecture_of(sim_current_device()).name);
    return access(path, R_OK) == 0;
}

bool blas_prepare(const struct sim_handle *handle, char type)
{
    (void)type;
    static _Atomic bool has_kernels[SIM_MOST_DEVICES];
    sim_require(has_kernels[sim_current_device()] || has_tensile_file(), "multiply only where there are kernels");
    has_kernels[sim_current_device()] = true;
    sim_require(!handle->uses_atomics, "turn atomics off");
    return false;
}

#pragma GCC visibility push(default)

#define RETURN_AFTER(...) return blas_code(SIM_CALL(__VA_ARGS__, SIM_OK))

int rocblas_create_handle(struct sim_handle **handle)
{
    RETURN_AFTER(*handle = sim_create_handle(), (*handle)->uses_atomics = true);
}

int rocblas_destroy_handle(struct sim_handle *handle)
{
    return blas_code(SIM_BOOKKEEPING(sim_require(!sim_is_broken(), "destroy no handle on a broken device"),
                                     sim_destroy_handle(handle), SIM_OK));
}

int rocblas_set_stream(struct sim_handle *handle, struct sim_stream *stream)
{
    sim_require(!handle->stream || handle->stream == stream, "keep a handle, and so its workspace, to one stream");
    RETURN_AFTER(handle->stream = stream);
}

int rocblas_set_math_mode(struct sim_handle *handle, int mode)
{
    RETURN_AFTER(sim_require(mode == 0, "keep full precision"), handle->math = mode);
}

int rocblas_set_atomics_mode(struct sim_handle *handle, int mode)
{
    RETURN_AFTER(handle->uses_atomics = mode);
}

int rocblas_set_pointer_mode(struct sim_handle *handle, int mode)
{
    RETURN_AFTER(handle->has_device_scalars = mode);
}
