#include "fallback/builtin/builtin.h"

#include <stddef.h>

#if defined(__x86_64__)
#include <sys/platform/x86.h>
#endif

/* Levels 1 and 2 wait for memory, and on short vectors lose more to AVX-512's long tails than they gain. */
static kernel *best_kernel(enum type type, bool level_3)
{
    static kernel *const portable[] = {portable_f32, portable_f64, portable_c32, portable_c64};
#if defined(__x86_64__)
    static kernel *const avx2[] = {avx2_f32, avx2_f64, avx2_c32, avx2_c64};
    static kernel *const avx512[] = {avx512_f32, avx512_f64, avx512_c32, avx512_c64};
    if (level_3 && CPU_FEATURE_ACTIVE(AVX512F) && CPU_FEATURE_ACTIVE(AVX512DQ))
        return avx512[type];
    if (CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(FMA))
        return avx2[type];
#endif
    (void)level_3;
    return portable[type];
}

static __attribute__((noinline)) union scalar run_row_major(kernel *run, const struct call *call)
{
    struct call by_columns = call_in_column_major(call);
    return run(&by_columns);
}

union scalar builtin_run(const struct call *call, const struct origin *origin)
{
    if (call->error) {
        raise_invalid_argument(call->routine, call->error, origin);
        return (union scalar){0};
    }
    static _Atomic(kernel *) chosen[TYPE_COUNT][2];
    bool level_3 = routine_is_level_3(call->routine);
    kernel *run = chosen[call_type(call)][level_3];
    if (!run) {
        run = best_kernel(call_type(call), level_3);
        chosen[call_type(call)][level_3] = run;
    }
    return call->layout == 'C' ? run(call) : run_row_major(run, call);
}
