/* Numbers are formatted from integers, so that neither the program's locale nor its traps can touch them. */

#include "report/tally.h"
#include "support/clock.h"
#include "support/numbers.h"
#include "support/ranks.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define SECONDS_FORMAT "%" PRId64 ".%06" PRId64
#define SECONDS(nanoseconds) (nanoseconds) / SECOND, (nanoseconds) % SECOND / MICROSECOND

static bool was_called(const struct tally *tally)
{
    return tally->calls[0] || tally->calls[1];
}

static const char *library_of(const struct tally *tally)
{
    return tally->library ? tally->library : "none";
}

void print_table(FILE *file, const struct tally tallies[ROUTINE_COUNT], const char *gpu)
{
    fprintf(file, "blaslift report for %s (process %d", program_invocation_short_name, getpid());
    if (ranks()->count > 1)
        fprintf(file, ", rank %d of %d", ranks()->rank, ranks()->count);
    fprintf(file, ")\nGPU: %s\n", gpu);
    int width = 10;
    for (int i = 0; i < ROUTINE_COUNT; i++)
        width = was_called(&tallies[i]) ? (int)larger(width, (int64_t)strlen(routines[i].name)) : width;
    fprintf(file, "%-*s %12s %13s %12s %13s %10s %10s  %s\n", width, "routine", "CPU calls", "CPU seconds", "GPU calls",
            "GPU seconds", "MB up", "MB down", "CPU library");
    for (int i = 0; i < ROUTINE_COUNT; i++) {
        const struct tally *tally = &tallies[i];
        if (!was_called(tally))
            continue;
        fprintf(file, "%-*s", width, routines[i].name);
        for (int side = 0; side < 2; side++)
            fprintf(file, " %12" PRId64 " %6" PRId64 ".%06" PRId64, tally->calls[side],
                    SECONDS(tally->nanoseconds[side]));
        fprintf(file, " %10" PRId64 " %10" PRId64 "  %s\n", tally->bytes_up / 1000000, tally->bytes_down / 1000000,
                basename(library_of(tally)));
        if (tally->bytes_reused)
            fprintf(file, "    %" PRId64 " MB were on the GPU already\n", tally->bytes_reused / 1000000);
        for (int reason = 0; reason < REASON_COUNT; reason++)
            if (tally->reasons[reason] && reason != REASON_NOT_LIFTABLE)
                fprintf(file, "    %" PRId64 " x %s\n", tally->reasons[reason], reason_texts[reason].words);
    }
}

/* The length of the well-formed UTF-8 sequence that text starts with, or 0. */
static int sequence_length(const unsigned char *text)
{
    int length = *text < 0x80 ? 1 : *text < 0xc2 ? 0 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : *text < 0xf5 ? 4 : 0;
    for (int i = 1; i < length; i++)
        if ((text[i] & 0xc0) != 0x80)
            return 0;
    bool overlong = (text[0] == 0xe0 && text[1] < 0xa0) || (text[0] == 0xf0 && text[1] < 0x90);
    bool no_character = (text[0] == 0xed && text[1] > 0x9f) || (text[0] == 0xf4 && text[1] > 0x8f);
    return overlong || no_character ? 0 : length;
}

static void print_string(FILE *file, const char *text)
{
    fputc('"', file);
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        int length = sequence_length(next);
        if (length == 0 || *next < ' ' || *next == '"' || *next == '\\')
            fprintf(file, "\\u%04x", length ? *next : 0xfffd);
        else
            fwrite(next, 1, length, file);
        next += length ? length : 1;
    }
    fputc('"', file);
}

static void print_json_routine(FILE *file, const char *name, const struct tally *tally)
{
    fprintf(file,
            "    {\"name\": \"%s\", \"cpu_calls\": %" PRId64 ", \"gpu_calls\": %" PRId64
            ", \"cpu_seconds\": " SECONDS_FORMAT ", \"gpu_seconds\": " SECONDS_FORMAT ", \"bytes_up\": %" PRId64
            ", \"bytes_down\": %" PRId64 ", \"bytes_reused\": %" PRId64 ", \"reasons\": {",
            name, tally->calls[0], tally->calls[1], SECONDS(tally->nanoseconds[0]), SECONDS(tally->nanoseconds[1]),
            tally->bytes_up, tally->bytes_down, tally->bytes_reused);
    const char *separator = "";
    for (int reason = 0; reason < REASON_COUNT; reason++) {
        if (!tally->reasons[reason])
            continue;
        fprintf(file, "%s\"%s\": %" PRId64, separator, reason_texts[reason].key, tally->reasons[reason]);
        separator = ", ";
    }
    fputs("}, \"library\": ", file);
    print_string(file, library_of(tally));
    fputc('}', file);
}

void print_json(FILE *file, const struct tally tallies[ROUTINE_COUNT], const char *gpu)
{
    fputs("{\n  \"program\": ", file);
    print_string(file, program_invocation_name);
    fprintf(file, ",\n  \"process\": %d,\n  \"rank\": %d,\n  \"gpu\": ", getpid(), ranks()->rank);
    print_string(file, gpu);
    fputs(",\n  \"routines\": [", file);
    const char *separator = "\n";
    for (int i = 0; i < ROUTINE_COUNT; i++) {
        if (!was_called(&tallies[i]))
            continue;
        fputs(separator, file);
        print_json_routine(file, routines[i].name, &tallies[i]);
        separator = ",\n";
    }
    fputs("\n  ]\n}\n", file);
}
