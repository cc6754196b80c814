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

/* Streaming stores spare the memory bus from reading each line before it is written. The hardware prefetches each page
 * on its own, so copying several strands at once keeps more reads in flight. */
static void stream_bytes(char *to, const char *from, int64_t bytes)
{
    int64_t head = smaller((int64_t)(-(uintptr_t)to % LINE), bytes);
    int64_t strand = (bytes - head) / STRANDS / LINE * LINE;
    int64_t tail = head + STRANDS * strand;
    memcpy(to, from, head);
    for (int64_t line = head; line < head + strand; line += LINE)
        for (int64_t start = line; start < tail; start += strand)
            stream_line((__m128i *)(to + start), (const __m128i *)(from + start));
    memcpy(to + tail, from + tail, bytes - tail);
}

static void finish_streaming(void)
{
    _mm_sfence();
}
#else
static void stream_bytes(char *to, const char *from, int64_t bytes)
{
    memcpy(to, from, bytes);
}

static void finish_streaming(void)
{
}
#endif

static void copy_run(const struct staging *staging, int64_t row, int64_t column, int64_t elements)
{
    int64_t size = type_size(staging->type);
    char *host = staging->host.data + (row + column * staging->host.stride) * size;
    char *packed = staging->packed.data +
                   (row - staging->block.row + (column - staging->block.column) * staging->packed.stride) * size;
    char *to = staging->to_host ? host : packed;
    const char *from = staging->to_host ? packed : host;
    if (staging->streaming && elements * size >= 512)
        stream_bytes(to, from, elements * size);
    else
        memcpy(to, from, elements * size);
}

/* A part is a range of the block's elements, counted down the columns. */
static void copy_part(const struct batch *batch, int part)
{
    const struct staging *staging = (const struct staging *)batch;
    struct block block = staging->block;
    bool contiguous = staging->host.stride == block.rows && staging->packed.stride == block.rows;
    int64_t next = block.rows * block.columns * part / batch->parts;
    int64_t end = block.rows * block.columns * (part + 1) / batch->parts;
    for (int64_t row = next % block.rows, column = next / block.rows; next < end; row = 0, column++) {
        int64_t elements = contiguous ? end - next : smaller(block.rows - row, end - next);
        copy_run(staging, block.row + row, block.column + column, elements);
        next += elements;
    }
    finish_streaming();
}

void staging_submit(struct staging *staging)
{
    int64_t bytes = staging->block.rows * staging->block.columns * type_size(staging->type);
    staging->batch.run = copy_part;
    staging->batch.parts = (int)clamp(bytes / PART_BYTES, 1, MOST_STAGING_PARTS);
    workers_submit(&staging->batch);
}
