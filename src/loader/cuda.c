#include "loader/table.h"

#include "support/numbers.h"

static const struct device_release releases[] = {
    {"CUDA 13",
     {{"libcudart.so.13", "nvidia/cu13/lib"},
      {"libcuda.so.1", ""},
      {"libcublasLt.so.13", "nvidia/cu13/lib"},
      {"libcublas.so.13", "nvidia/cu13/lib"}}},
    {"CUDA 12",
     {{"libcudart.so.12", "nvidia/cuda_runtime/lib"},
      {"libcuda.so.1", ""},
      {"libcublasLt.so.12", "nvidia/cublas/lib"},
      {"libcublas.so.12", "nvidia/cublas/lib"}}},
};

static const struct device_symbol symbols[] = {
#define FUNCTION(library, field, symbol) {library, offsetof(struct device_functions, field), #symbol},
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
    .inexact_double_variable = "CUBLAS_EMULATE_DOUBLE_PRECISION",
    .values =
        {
#define FUNCTION(library, field, symbol)
#define VALUE(field, number, name) .field = (number),
#include "loader/cuda.def"
        },
};
