#include "report/reason.h"

const struct reason_text reason_texts[REASON_COUNT] = {
    [REASON_GPU_FASTER] = {"gpu_faster", "faster on the GPU"},
    [REASON_FORCED] = {"forced", "BLASLIFT_OFFLOAD is always"},
    [REASON_TRIED_GPU] = {"tried_gpu", "a trial of the GPU, which looked a little slower"},
    [REASON_TRIED_CPU] = {"tried_cpu", "a trial of the CPU, which looked a little slower"},
    [REASON_SMALL] = {"small", "too small to gain from a GPU"},
    [REASON_CPU_FASTER] = {"cpu_faster", "faster on the CPU"},
    [REASON_NOT_LIFTABLE] = {"not_liftable", "this routine always runs on the CPU"},
    [REASON_NO_PRODUCT] = {"no_product", "alpha or a size is zero"},
    [REASON_INVALID] = {"invalid", "invalid arguments"},
    [REASON_DISABLED] = {"disabled", "BLASLIFT_OFFLOAD is never"},
    [REASON_NOT_STARTED] = {"not_started", "too little work so far to repay starting the GPU"},
    [REASON_STARTING] = {"starting", "the GPU was still starting"},
    [REASON_NO_GPU] = {"no_gpu", "no usable GPU"},
    [REASON_BUSY] = {"busy", "the GPU was busy with other threads' calls"},
    [REASON_GPU_MEMORY] = {"gpu_memory", "too little free GPU memory"},
    [REASON_HOST_MEMORY] = {"host_memory", "too little host memory, or too many threads"},
    [REASON_GPU_FAULT] = {"gpu_fault", "the GPU reported an error"},
    [REASON_FORKED] = {"forked", "a forked child cannot use its parent's GPU"},
    [REASON_EXITING] = {"exiting", "the program was exiting"},
};
