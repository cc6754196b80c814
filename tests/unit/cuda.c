#include "unit/cuda.h"

#include "unit/trial.h"

#include <stdio.h>
#include <string.h>

static void *open_library(const char *name)
{
    void *library = NULL;
    for (int i = 0; i < 4 && !library; i++) {
        char file[64];
        snprintf(file, sizeof file, "%slib%s.so.%d", i < 2 ? "" : "/usr/local/cuda/lib64/", name, 13 - i % 2);
        library = dlopen(file, RTLD_LAZY);
    }
    return library;
}

void *cuda_function(const char *name)
{
    void *library = strncmp(name, "cuda", 4) == 0     ? open_library("cudart")
                    : strncmp(name, "cublas", 6) == 0 ? open_library("cublas")
                                                      : dlopen("libcuda.so.1", RTLD_LAZY);
    void *function = library ? dlsym(library, name) : NULL;
    ck_assert_msg(function, "found no %s", name);
    return function;
}
