#include "offload/staging.h"

#include "support/numbers.h"

#include <string.h>

#define PART_BYTES (64 * KIB)

#if defined(__x86_64__)
#include <immintrin.h>

enum { LINE = 64, STRANDS = 4 };

static void stream_line(__m128i *to, const __m128i *from)
{
#pragma GCC unroll 4
    for (int i = 0; i < LINE / (int)sizeof *to; i++)
        _mm_stream_si128(to + i, _mm_loadu_si128(from + i));
}

/* Streaming stores spare the memory bus from reading each line before it is written, and leave none in
 * a core's own cache, where the GPU would be slow to reach it. The hardware prefetches each page
 * on its own, so copying several strands at once keeps more reads in flight. A run too short for that fetches the
 * next one instead. */
static void stream_bytes(char *to, const char *from, int64_t bytes, int64_t next_run)
{
    int64_t head = smaller((int64_t)(-(uintptr_t)to % LINE), bytes);
    int64_t strand = bytes < 16 * KIB ? 0 : (bytes - head) / STRANDS / LINE * LINE;
    int64_t tail = head + STRANDS * strand;
    memcpy(to, from, head);
    for (int64_t line = head; line < head + strand; line += LINE)
        for (int64_t start = line; start < tail; start += strand)
            stream_line((__m128i *)(to + start), (const __m128i *)(from + start));
    for (; tail + LINE <= bytes; tail += LINE) {
        __builtin_prefetch(from + tail + next_run, 0, 2);
        stream_line((__m128i *)(to + tail), (const __m128i *)(from + tail));
    }
    memcpy(to + tail, from + tail, bytes - tail);
}

static void finish_streaming(void)
{
    _mm_sfence();
}
#else
static void stream_bytes(char *to, const char *from, int64_t bytes, int64_t next_run)
{
    (void)next_run;
    memcpy(to, from, bytes);
}

static void finish_streaming(void)
{
}
#endif

static void copy_run(const struct staging *staging, struct block run)
{
    int64_t size = type_size(staging->type);
    char *host = operand_at(staging->host, staging->type, run.row, run.column);
    char *packed =
        operand_at(staging->packed, staging->type, run.row - staging->block.row, run.column - staging->block.column);
    bool clears_diagonal = staging->mask.real_diagonal && run.row <= run.column && run.column < run.row + run.rows;
    int64_t imaginary = (run.column - run.row) * size + size / 2;
    if (clears_diagonal && staging->to_host)
        memset(packed + imaginary, 0, size / 2);
    /* The lines at a column's two ends are written in part, and so have to be read. */
    for (int end = 0; end < 2 && staging->to_host; end++)
        __builtin_prefetch(host + (2 * staging->host.stride + end * run.rows) * size - end, 1);
    char *to = staging->to_host ? host : packed;
    const char *from = staging->to_host ? packed : host;
    if (run.rows * size >= 512)
        stream_bytes(to, from, run.rows * size, (staging->to_host ? staging->packed : staging->host).stride * size);
    else
        memcpy(to, from, run.rows * size);
    if (clears_diagonal && !staging->to_host)
        memset(packed + imaginary, 0, size / 2);
}

/* A triangle's part of a run lies at one of its ends. */
static void clear_around(const struct staging *staging, struct block run, struct block kept)
{
    int64_t hidden = run.rows - (block_is_empty(kept) ? 0 : kept.rows);
    int64_t row = staging->mask.uplo == 'L' ? run.row : run.row + run.rows - hidden;
    memset(operand_at(staging->packed, staging->type, row - staging->block.row, run.column - staging->block.column), 0,
           hidden * type_size(staging->type));
}

/* A part is a range of the block's elements, counted down the columns. */
static void copy_part(const struct batch *batch, int part)
{
    const struct staging *staging = (const struct staging *)batch;
    struct block block = staging->block;
    bool contiguous = !staging->mask.uplo && staging->host.stride == block.rows && staging->packed.stride == block.rows;
    int64_t next = block.rows * block.columns * part / batch->parts;
    int64_t end = block.rows * block.columns * (part + 1) / batch->parts;
    for (int64_t row = next % block.rows, column = next / block.rows; next < end; row = 0, column++) {
        struct block run = {block.row + row, block.column + column,
                            contiguous ? end - next : smaller(block.rows - row, end - next), 1};
        next += run.rows;
        struct block kept = mask_trim(staging->mask, run);
        if (staging->mask.zero_filled && staging->mask.uplo)
            clear_around(staging, run, kept);
        if (!block_is_empty(kept))
            copy_run(staging, kept);
    }
    finish_streaming();
}

void staging_submit(struct staging *staging)
{
    int64_t bytes = staging->block.rows * staging->block.columns * type_size(staging->type);
    staging->batch.run = copy_part;
    staging->batch.parts = (int)clamp(bytes / PART_BYTES, 1, MOST_STAGING_PARTS);
    /* A small one must not wait behind a snapshot. */
    if (staging->batch.parts == 1)
        copy_part(&staging->batch, 0);
    else
        workers_submit(&staging->batch);
}
