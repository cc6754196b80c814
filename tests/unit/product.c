#include "unit/product.h"

#include "blaslift.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *, const double *,
            const int *, const double *, const int *, const double *, double *, const int *);

bool product_run(int order)
{
    int64_t size = (int64_t)order * order;
    double *a = mmap(NULL, 2 * size * sizeof *a, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (a == MAP_FAILED)
        abort();
    double *c = a + size;
    for (int64_t i = 0; i < size; i++) {
        int64_t column = i / order;
        a[i] = (double)(i % order + 1);
        c[i] = (double)column;
    }
    int64_t lifted = blaslift_lifted_calls();
    dgemm_("n", "c", &order, &order, &order, &(double){1}, a, &order, a, &order, &(double){3}, c, &order);
    lifted = blaslift_lifted_calls() - lifted;
    for (int64_t i = 0; i < size; i++) {
        int64_t column = i / order;
        if (c[i] != (double)((i % order + 1) * (column + 1) * order + 3 * column)) {
            fprintf(stderr, "element %ld of a product of order %d is wrong\n", i, order);
            _exit(1);
        }
    }
    munmap(a, 2 * size * sizeof *a);
    return lifted > 0;
}

int status_of(int child)
{
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
        abort();
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}
