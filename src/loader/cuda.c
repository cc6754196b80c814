#include "loader/table.h"

#include "support/numbers.h"

static const struct device_release releases[] = {
    {"CUDA 13",
     {{"libcudart.so.13", "nvidia/cu13/lib"},
      {"libcuda.so.1", ""},
      {"libcublasLt.so.13", "nvidia/cu13/lib"},
      {"libcublas.so.13", "nvidia/cu13/lib"},
      {"libnvJitLink.so.13", "nvidia/cu13/lib"},
      {"libcusparse.so.12", "nvidia/cu13/lib"},
      {"libcusolver.so.12", "nvidia/cu13/lib"}}},
    {"CUDA 12",
     {{"libcudart.so.12", "nvidia/cuda_runtime/lib"},
      {"libcuda.so.1", ""},
      {"libcublasLt.so.12", "nvidia/cublas/lib"},
      {"libcublas.so.12", "nvidia/cublas/lib"},
      {"libnvJitLink.so.12", "nvidia/nvjitlink/lib"},
      {"libcusparse.so.12", "nvidia/cusparse/lib"},
      {"libcusolver.so.11", "nvidia/cusolver/lib"}}},
};

static const struct device_symbol symbols[] = {
#define FUNCTION(library, field, symbol) {library, offsetof(struct device_table, field), false, #symbol},
#define OPTIONAL(library, field, symbol) {library, offsetof(struct device_table, field), true, #symbol},
#define VALUE(field, number, name)
#include "loader/cuda.def"
};

const struct vendor cuda_vendor = {
    .releases = releases,
    .release_count = COUNT_OF(releases),
    .symbols = symbols,
    .symbol_count = COUNT_OF(symbols),
    .home_variables = {"CUDA_HOME", "CUDA_PATH"},
    .home_pattern = "/usr/local/cuda*",
    .inexact_variables = {{"NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION"},
                          {"CUBLAS_EMULATE_DOUBLE_PRECISION"}},
    .values =
        {
#define FUNCTION(library, field, symbol)
#define OPTIONAL(library, field, symbol)
#define VALUE(field, number, name) .field = (number),
#include "loader/cuda.def"
        },
};
