/* The device table: a GPU vendor's runtime and BLAS, as functions found at run time and the values that they take.
 * Every function returns 0 for success. */
#pragma once

#include "call/routine.h"

#include <stddef.h>

typedef struct vendor_context *device_context;
typedef struct vendor_stream *device_stream;
typedef struct vendor_event *device_event;
typedef struct vendor_blas *device_blas;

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
};

struct device_values {
    int not_ready, out_of_memory;
    int upload, download;
    int independent_stream, untimed_event, read_only_pin, relaxed_capture, pinned_memory;
    int multiprocessors, kilohertz, single_to_double, architecture;
    int default_math, pedantic_math;
    int no_transpose, transpose, conjugate_transpose;
    int upper, lower, left, right, non_unit, unit;
};

/* In the order of loading. The kernels are what the BLAS library needs, and must be of its own set. */
enum device_library { LIBRARY_RUNTIME, LIBRARY_DRIVER, LIBRARY_KERNELS, LIBRARY_BLAS, LIBRARY_COUNT };

struct device_symbol {
    enum device_library library;
    uint16_t offset; /* In struct device_functions. */
    char name[38];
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
    const char *inexact_double_variable; /* Where this is set, double precision needs pedantic math too. */
    struct device_values values;
};

extern const struct vendor cuda_vendor;

struct device_table {
    struct device_functions call;
    struct device_values value;
    const char *release;
    int device_count;
    bool pedantic_double;
};
