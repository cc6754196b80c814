/* What blaslift costs a program that it cannot help. bench/forwarding builds this three ways: as a program that calls
 * BLAS, as a library that does, and, with LOADER defined, as a program with no BLAS that loads that library late. */

#include "support/clock.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef LOADER
/* Prints the quickest run of /bin/true in milliseconds, and its resident megabytes. */
static int time_empty_process(char **environment)
{
    int64_t best = SECOND;
    struct rusage usage;
    for (int run = 0; run < 500; run++) {
        int64_t began = clock_now();
        /* Not posix_spawn, whose child would be charged with this process's pages. */
        pid_t child = fork();
        if (child == 0)
            _exit(execve("/bin/true", (char *[]){"true", NULL}, environment));
        wait4(child, NULL, 0, &usage);
        int64_t took = clock_now() - began;
        best = took < best ? took : best;
    }
    return printf("/bin/true,ms %.3f\n/bin/true,MB %.3f\n", (double)best / MILLISECOND, (double)usage.ru_maxrss / 1e3) <
           0;
}

int main(int argc, char **argv)
{
    if (argc < 2 || strchr(argv[1], '='))
        return time_empty_process(argv + 1);
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    if (!library)
        errx(1, "%s", dlerror());
    return ((int (*)(const char *))dlsym(library, "time_calls"))("late");
}
#else
double ddot_(const int *, const double *, const int *, const double *, const int *);
double cblas_ddot(int, const double *, int, const double *, int);
void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *, const double *,
            const int *, const double *, const int *, const double *, double *, const int *, size_t, size_t);
void cblas_dgemm(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *, int);

enum { CALLS = 5000, BATCHES = 200 };

/* Prints the nanoseconds a call in the quickest batch. */
#define TIME(name, call)                                                                                               \
    do {                                                                                                               \
        int64_t best = SECOND;                                                                                         \
        for (int batch = 0; batch < BATCHES; batch++) {                                                                \
            int64_t began = clock_now();                                                                               \
            for (int i = 0; i < CALLS; i++)                                                                            \
                (call);                                                                                                \
            int64_t took = clock_now() - began;                                                                        \
            best = took < best ? took : best;                                                                          \
        }                                                                                                              \
        printf("%s,%s,ns %.2f\n", name, caller, (double)best / CALLS);                                                 \
    } while (0)

int time_calls(const char *caller)
{
    static _Alignas(64) double a[16] = {1, 2, 3, 4};
    static _Alignas(64) double c[16];
    const int four = 4;
    const int one = 1;
    TIME("ddot_", ddot_(&four, a, &one, a, &one));
    TIME("cblas_ddot", cblas_ddot(4, a, 1, a, 1));
    TIME("dgemm_", dgemm_("N", "N", &four, &four, &four, a, a, &four, a, &four, a + 4, c, &four, 1, 1));
    TIME("cblas_dgemm", cblas_dgemm(101, 111, 111, 4, 4, 4, 1, a, 4, a, 4, 0, c, 4));
    return 0;
}

int main(void)
{
    return time_calls("linked");
}
#endif
