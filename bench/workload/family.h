/* The BLAS routines as Netlib documents them. Deliberately apart from blaslift's own table, which it is to check. */
#pragma once

#include "workload/matrix.h"

enum form {
    FORM_PRODUCT, /* C = alpha op(A) op(B) + beta C */
    FORM_SIDED,   /* C = alpha A B + beta C, or B A; a triangular A works in place on B */
    FORM_RANK_K,  /* C = alpha A A' + beta C */
    FORM_RANK_2K, /* C = alpha A B' + alpha B A' + beta C */
};

struct family {
    const char *name; /* Without the type's letter. */
    const char *types;
    enum form form;
    enum structure structure; /* Of the operand that has one. */
    enum storage storage;
    bool solves;
    const char *arguments; /* Fortran's, in order. An array stands for its leading dimension or increment too. */
};

extern const struct family families[];
extern const int family_count;

/* Finds the family of a name such as "dgemm", and sets the type. Returns -1 if there is none. */
int family_find(const char *routine, char *type);

bool family_takes(const struct family *family, const char *argument);
