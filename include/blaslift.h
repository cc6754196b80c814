/* blaslift's own functions. The BLAS names need no header of blaslift's. */
#ifndef BLASLIFT_H
#define BLASLIFT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How many calls a GPU has computed in this process. Any thread may call it. */
__attribute__((visibility("default"))) int64_t blaslift_lifted_calls(void);

/* How many of those took a matrix from a copy that an earlier call had left on the GPU. */
__attribute__((visibility("default"))) int64_t blaslift_reusing_calls(void);

#ifdef __cplusplus
}
#endif

#endif
