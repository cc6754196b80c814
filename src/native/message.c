#include "blaslift.h"
#include "support/numbers.h"

const char *blaslift_message(blaslift_status status)
{
    static const char messages[][104] = {
        [BLASLIFT_OK] = "no error",
        [BLASLIFT_BAD_TYPE] = "this routine does not take that type",
        [BLASLIFT_BAD_LAYOUT] = "the layout is neither BLASLIFT_ROW_MAJOR nor BLASLIFT_COL_MAJOR",
        [BLASLIFT_BAD_TRANS] = "a transposition is not one that this routine takes in that type",
        [BLASLIFT_BAD_UPLO] = "the triangle is neither BLASLIFT_UPPER nor BLASLIFT_LOWER",
        [BLASLIFT_BAD_SIDE] = "the side is neither BLASLIFT_LEFT nor BLASLIFT_RIGHT",
        [BLASLIFT_BAD_SIZE] = "a size or count is negative",
        [BLASLIFT_BAD_LDA] = "lda is less than the length of A's columns, or of its rows in row-major",
        [BLASLIFT_BAD_LDB] = "ldb is less than the length of B's columns, or of its rows in row-major",
        [BLASLIFT_BAD_LDC] = "ldc is less than the length of C's columns, or of its rows in row-major",
        [BLASLIFT_BAD_LDD] = "ldd is less than the length of D's columns, or of its rows in row-major",
        [BLASLIFT_BAD_INCX] = "incx is zero",
        [BLASLIFT_BAD_INCY] = "incy is zero",
        [BLASLIFT_NULL_POINTER] = "an operand, scalar or result that the call needs is NULL",
        [BLASLIFT_OVERLAP] = "the output starts where an input or another member's output does",
        [BLASLIFT_TOO_LARGE] = "an operand is larger than any memory, or a size is past the GPU library's 32 bits",
        [BLASLIFT_NO_GPU] =
            "the call has a stream, but no usable CUDA or ROCm was found; for host memory, pass BLASLIFT_HOST",
        [BLASLIFT_WRONG_MEMORY] =
            "the call has a stream, but an operand is not on the current device, or only one scalar is",
        [BLASLIFT_UNSUPPORTED] = "the GPU's library cannot do this with that type, alignment or increment",
        [BLASLIFT_GPU_ERROR] = "the GPU or its library reported an error",
    };
    return (unsigned)status < COUNT_OF(messages) ? messages[status] : "not a status of blaslift's";
}
