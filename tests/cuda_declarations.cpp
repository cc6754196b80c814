// Compiles only if the device table agrees with NVIDIA's headers: each value is equal, and each function takes the
// same number of arguments, every one passed in the same way.

#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <type_traits>

extern "C" {
#include "loader/table.h"
}

template <class T>
constexpr int passing = std::is_pointer_v<T>          ? -1
                        : std::is_floating_point_v<T> ? -2
                                                      : int(sizeof(T));

template <class Ours, class... OurArguments, class Theirs, class... TheirArguments>
constexpr bool agree(Ours (*)(OurArguments...), Theirs (*)(TheirArguments...))
{
    return passing<Ours> == passing<Theirs> && ((passing<OurArguments> == passing<TheirArguments>)&&...);
}

static_assert(offsetof(cudaPointerAttributes, type) == 0 && sizeof(cudaPointerAttributes) <= sizeof(pointer_facts));

constexpr device_table functions{};

#define FUNCTION(library, field, symbol) static_assert(agree(functions.field, symbol), #symbol);
#define OPTIONAL FUNCTION
#define VALUE(field, number, name) static_assert((number) == (name), #name);
#include "loader/cuda.def"
