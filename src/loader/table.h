/* The device table: a GPU vendor's runtime, BLAS and solver, as functions found at run time and the values that they
 * take. Every function returns 0 for success. */
#pragma once

#include "call/routine.h"

#include <stddef.h>

typedef struct vendor_context *device_context;
typedef struct vendor_stream *device_stream;
typedef struct vendor_event *device_event;
typedef struct vendor_blas *device_blas;
typedef struct vendor_solver *device_solver;
typedef struct vendor_solver_options *solver_options;

/* What the runtime knows of an address. The vendors' records all begin with the kind of memory, and differ after. */
struct pointer_facts {
    int kind;
    int64_t rest[15];
};

struct device_functions {
    int (*get_device)(int *handle, int device);
    int (*retain_context)(device_context *context, int handle);
    int (*release_context)(int handle);
    int (*get_context)(device_context *context);
    int (*set_context)(device_context context);

    int (*count_devices)(int *count);
    int (*exchange_capture_mode)(int *mode);
    int (*describe_pointer)(struct pointer_facts *facts, const void *memory);
    int (*get_attribute)(int *value, int attribute, int device);
    int (*get_memory)(size_t *free, size_t *total);
    int (*take_error)(void);
    const char *(*describe_error)(int status);
    int (*allocate)(void **memory, size_t bytes);
    int (*release)(void *memory);
    int (*pin)(void *memory, size_t bytes, unsigned flags);
    int (*unpin)(void *memory);
    int (*copy)(void *to, const void *from, size_t bytes, int direction, device_stream stream);
    int (*copy_columns)(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t column_bytes,
                        size_t columns, int direction, device_stream stream);
    int (*fill)(void *memory, int byte, size_t bytes, device_stream stream);
    int (*create_stream)(device_stream *stream, unsigned flags);
    int (*destroy_stream)(device_stream stream);
    int (*await_event)(device_stream stream, device_event event, unsigned flags);
    int (*drain_stream)(device_stream stream);
    int (*create_event)(device_event *event, unsigned flags);
    int (*destroy_event)(device_event event);
    int (*record_event)(device_event event, device_stream stream);
    int (*query_event)(device_event event);

    int (*create_blas)(device_blas *blas);
    int (*destroy_blas)(device_blas blas);
    int (*set_stream)(device_blas blas, device_stream stream);
    int (*set_math)(device_blas blas, int mode);
    int (*gemm[TYPE_COUNT])(device_blas blas, int trans_a, int trans_b, int m, int n, int k, const void *alpha,
                            const void *a, int lda, const void *b, int ldb, const void *beta, void *c, int ldc);
    /* The second index is 1 for hemm. */
    int (*symm[TYPE_COUNT][2])(device_blas blas, int side, int uplo, int m, int n, const void *alpha, const void *a,
                               int lda, const void *b, int ldb, const void *beta, void *c, int ldc);
    int (*trmm[TYPE_COUNT])(device_blas blas, int side, int uplo, int trans, int diag, int m, int n, const void *alpha,
                            const void *a, int lda, const void *b, int ldb, void *c, int ldc);
    int (*trsm[TYPE_COUNT])(device_blas blas, int side, int uplo, int trans, int diag, int m, int n, const void *alpha,
                            const void *a, int lda, void *b, int ldb);
    int (*geam[TYPE_COUNT])(device_blas blas, int trans_a, int trans_b, int m, int n, const void *alpha, const void *a,
                            int lda, const void *beta, const void *b, int ldb, void *c, int ldc);
    int (*dgmm[TYPE_COUNT])(device_blas blas, int side, int m, int n, const void *a, int lda, const void *x, int incx,
                            void *c, int ldc);
    int (*asum[TYPE_F64 + 1])(device_blas blas, int n, const void *x, int incx, void *sum);
};

/* The solver's routines name each array's element type, and follow a question about the sizes of their workspaces. */
#define SOLVER_VECTOR(name) int name##_type, void *name /* NOLINT(bugprone-macro-parentheses) */
#define SOLVER_MATRIX(name) SOLVER_VECTOR(name), int64_t ld##name
#define SOLVER_HANDLES device_solver solver, solver_options options
#define SOLVER_SIZES int compute_type, size_t *device_bytes, size_t *host_bytes
#define SOLVER_SPACES                                                                                                  \
    int compute_type, void *device_space, size_t device_bytes, void *host_space, size_t host_bytes, int *info
#define SOLVER_ROUTINE(name, ...)                                                                                      \
    int (*name##_sizes)(SOLVER_HANDLES, __VA_ARGS__, SOLVER_SIZES);                                                    \
    int (*name)(SOLVER_HANDLES, __VA_ARGS__, SOLVER_SPACES) /* NOLINT(bugprone-macro-parentheses) */
#define NARROW_SOLVER_ROUTINE(name, ...)                                                                               \
    int (*name##_sizes[TYPE_COUNT])(device_solver solver, __VA_ARGS__, int *elements);                                 \
    int (*name[TYPE_COUNT])(device_solver solver, __VA_ARGS__, void *space, int elements,                              \
                            int *info) /* NOLINT(bugprone-macro-parentheses) */
#define POLAR_ARGUMENTS                                                                                                \
    SOLVER_HANDLES, int job, int economical, int64_t m, int64_t n, SOLVER_MATRIX(a), SOLVER_VECTOR(s),                 \
        SOLVER_MATRIX(u), SOLVER_MATRIX(v)

struct solver_functions {
    int (*create)(device_solver *solver);
    int (*destroy)(device_solver solver);
    int (*set_stream)(device_solver solver, device_stream stream);
    int (*create_options)(solver_options *options);
    int (*getrf_sizes)(SOLVER_HANDLES, int64_t m, int64_t n, SOLVER_MATRIX(a), SOLVER_SIZES);
    int (*getrf)(SOLVER_HANDLES, int64_t m, int64_t n, SOLVER_MATRIX(a), int64_t *pivots, SOLVER_SPACES);
    int (*getrs)(SOLVER_HANDLES, int trans, int64_t n, int64_t nrhs, SOLVER_MATRIX(a), const int64_t *pivots,
                 SOLVER_MATRIX(b), int *info);
    SOLVER_ROUTINE(potrf, int uplo, int64_t n, SOLVER_MATRIX(a));
    SOLVER_ROUTINE(geqrf, int64_t m, int64_t n, SOLVER_MATRIX(a), SOLVER_VECTOR(tau));
    NARROW_SOLVER_ROUTINE(ungqr, int m, int n, int k, void *a, int lda, const void *tau);
    NARROW_SOLVER_ROUTINE(unmqr, int side, int trans, int m, int n, int k, const void *a, int lda, const void *tau,
                          void *c, int ldc);
    SOLVER_ROUTINE(syevd, int job, int uplo, int64_t n, SOLVER_MATRIX(a), SOLVER_VECTOR(w));
    SOLVER_ROUTINE(gesvd, signed char job_u, signed char job_v, int64_t m, int64_t n, SOLVER_MATRIX(a),
                   SOLVER_VECTOR(s), SOLVER_MATRIX(u), SOLVER_MATRIX(vt));
    int (*gesvdp_sizes)(POLAR_ARGUMENTS, SOLVER_SIZES);
    int (*gesvdp)(POLAR_ARGUMENTS, SOLVER_SPACES, double *perturbation);
    /* NULL before CUDA 12.6. */
    SOLVER_ROUTINE(geev, int job_left, int job_right, int64_t n, SOLVER_MATRIX(a), SOLVER_VECTOR(w), SOLVER_MATRIX(vl),
                   SOLVER_MATRIX(vr));
};

struct device_values {
    int not_ready;
    int upload, download;
    int independent_stream, untimed_event, read_only_pin, relaxed_capture, pinned_memory;
    int multiprocessors, kilohertz, single_to_double, architecture;
    int default_math, pedantic_math;
    int no_transpose, transpose, conjugate_transpose;
    int upper, lower, left, right, non_unit, unit;
    int data_types[TYPE_COUNT];
    int without_vectors, with_vectors;
};

/* In the order of loading. The BLAS library needs the kernels, and the solver the linker and the sparse library; all
 * must be of one set. Those from the linker on are loaded only for LAPACK. */
enum device_library {
    LIBRARY_RUNTIME,
    LIBRARY_DRIVER,
    LIBRARY_KERNELS,
    LIBRARY_BLAS,
    LIBRARY_LINKER,
    LIBRARY_SPARSE,
    LIBRARY_SOLVER,
    LIBRARY_COUNT
};

struct device_symbol {
    enum device_library library;
    uint16_t offset; /* In struct device_table. */
    bool optional;
    char name[37];
};

/* Libraries that belong together. */
struct device_release {
    char name[12];
    struct device_file {
        char soname[20];
        char wheel_folder[28]; /* Under Python's site-packages. Empty for a library that belongs to the machine. */
    } files[LIBRARY_COUNT];
};

struct vendor {
    const struct device_release *releases; /* Newest first. */
    int release_count;
    const struct device_symbol *symbols;
    int symbol_count;
    const char *home_variables[2];
    const char *home_pattern;
    const char *inexact_variables[2][2]; /* Those that can lower single precision, then double. */
    struct device_values values;
};

extern const struct vendor cuda_vendor;

struct device_table {
    struct device_functions call;
    struct solver_functions solver;
    struct device_values value;
    const struct device_release *release;
    int device_count;
    bool is_inexact[2]; /* Whether the environment asks for less than single precision, and less than double. */
};
