#include "field.h"

#include "support/numbers.h"

#include <err.h>
#include <getopt.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: bench [OPTION]... [CASE]...\n"
    "Times blaslift beside OpenBLAS, NVBLAS and the floor. With no case, runs the headline set.\n"
    "A case is ROUTINE:SIZES[:FLAGS][:beta][:fresh][:rows], such as dgemm:4096 or zgemm:256x256x9328:CN.\n"
    "\n"
    "  --builtin         instead, time the built-in BLAS beside Netlib's and one thread of OpenBLAS;\n"
    "                    the arguments are then patterns for routines, such as 'd*mv'\n"
    "  --blaslift FILE   the library to time (default: the one built beside this program)\n"
    "  --cpu FILE        the CPU library under every contender (default: libopenblas.so.0)\n"
    "  --nvblas FILE     default: /usr/local/cuda/lib64/libnvblas.so, if it exists\n"
    "  --skip PEER       leave out openblas or nvblas\n"
    "  --also SETTINGS   add a column for blaslift with these NAME=VALUE settings\n"
    "  --seconds S       time to spend on each measurement (default: 0.3)\n";

static char *const headline[] = {"dgemm:512",  "dgemm:1024",  "dgemm:2048",          "dgemm:4096",
                                 "dgemm:8192", "dgemm:16384", "dgemm:8192x8192x256", "dgemm:512x512x200000",
                                 "sgemm:8192", "zgemm:4096"};

static char *library_beside_program(void)
{
    char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        err(1, "cannot find this program");
    char *library = format("%s/../.libs/libblaslift.so", dirname(program));
    free(program);
    return library;
}

static void apply_option(struct options *options, int option)
{
    if (option == 'b')
        options->blaslift = optarg;
    else if (option == 'c')
        options->cpu_library = optarg;
    else if (option == 'n')
        options->nvblas = optarg;
    else if (option == 'k' && strcmp(optarg, "openblas") == 0)
        options->skip_openblas = true;
    else if (option == 'k' && strcmp(optarg, "nvblas") == 0)
        options->nvblas = NULL;
    else if (option == 'a' && options->variant_count < MOST_VARIANTS)
        options->variants[options->variant_count++] = optarg;
    else if (option == 's' && strtod(optarg, NULL) > 0)
        options->budget_seconds = strtod(optarg, NULL);
    else if (option == 'B')
        options->mode = MODE_BUILTIN;
    else if (option == 'w')
        exit(contender_serve());
    else if (option == 'h')
        exit(fputs(usage, stdout) < 0);
    else
        errx(2, "bad option or value; see --help");
}

int main(int argc, char **argv)
{
    static const struct option names[] = {
        {"blaslift", required_argument, NULL, 'b'}, {"cpu", required_argument, NULL, 'c'},
        {"nvblas", required_argument, NULL, 'n'},   {"skip", required_argument, NULL, 'k'},
        {"also", required_argument, NULL, 'a'},     {"seconds", required_argument, NULL, 's'},
        {"worker", no_argument, NULL, 'w'},         {"help", no_argument, NULL, 'h'},
        {"builtin", no_argument, NULL, 'B'},        {0},
    };
    static const char usual_nvblas[] = "/usr/local/cuda/lib64/libnvblas.so";
    struct options options = {.blaslift = library_beside_program(),
                              .nvblas = access(usual_nvblas, R_OK) == 0 ? usual_nvblas : NULL,
                              .cpu_library = "libopenblas.so.0",
                              .budget_seconds = 0.3};
    for (int option; (option = getopt_long(argc, argv, "", names, NULL)) != -1;)
        apply_option(&options, option);
    for (int i = optind; i < argc && options.mode == MODE_TABLE; i++)
        job_parse(argv[i]);
    if (access(options.blaslift, R_OK) != 0)
        err(2, "%s", options.blaslift);
    if (options.nvblas && access(options.nvblas, R_OK) != 0)
        err(2, "%s", options.nvblas);
    setvbuf(stdout, NULL, _IOLBF, 0);

    if (options.mode == MODE_BUILTIN) {
        builtin_compare(&options, argv + optind, argc - optind);
        return 0;
    }
    static struct field field;
    field_prepare(&field, &options);
    if (optind < argc)
        table_run(&field, argv + optind, argc - optind);
    else
        table_run(&field, headline, COUNT_OF(headline));
    return 0;
}
