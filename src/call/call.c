#include "call/call.h"

#include <string.h>

static struct block extent(int64_t rows, int64_t columns, char transpose)
{
    return transpose == 'N' ? (struct block){0, 0, rows, columns} : (struct block){0, 0, columns, rows};
}

struct block call_extent(const struct call *call, enum role role)
{
    return role == ROLE_A   ? extent(call->m, call->k, call->trans_a)
           : role == ROLE_B ? extent(call->k, call->n, call->trans_b)
                            : extent(call->m, call->n, 'N');
}

/* Row-major memory read by columns holds the transposes, and (A B)' = B' A'. */
struct call call_in_column_major(const struct call *call)
{
    struct call result = *call;
    if (call->layout == 'C')
        return result;
    result.layout = 'C';
    result.m = call->n;
    result.n = call->m;
    result.a = call->b;
    result.b = call->a;
    result.trans_a = call->trans_b;
    result.trans_b = call->trans_a;
    return result;
}

uint64_t call_volume(const struct call *call)
{
    uint64_t volume = 1;
    for (const uint8_t *argument = call->routine->arguments; *argument; argument++)
        if (argument_kind(*argument) == KIND_SIZE &&
            __builtin_mul_overflow(volume, (uint64_t)call->sizes[*argument - ARG_M], &volume))
            volume = UINT64_MAX;
    return volume;
}

double call_flops(const struct call *call)
{
    return (type_is_complex(call_type(call)) ? 8 : 2) * (double)call->m * (double)call->n * (double)call->k;
}

/* Each CBLAS enumeration counts up from its first value. 'R' is OpenBLAS's conjugate without transposition. */
static const struct {
    int first;
    char letters[5];
} enumerations[] = {
    [ARG_LAYOUT] = {101, "RC"},
    [ARG_TRANS_A] = {111, "NTCR"},
    [ARG_TRANS_B] = {111, "NTCR"},
};

char flag_from_cblas(enum argument flag, int value)
{
    unsigned index = (unsigned)value - enumerations[flag].first;
    return (char)(index < sizeof enumerations[flag].letters ? enumerations[flag].letters[index] : '\0');
}

int flag_to_cblas(enum argument flag, char letter)
{
    const char *found = letter ? strchr(enumerations[flag].letters, letter) : NULL;
    return found ? enumerations[flag].first + (int)(found - enumerations[flag].letters) : 0;
}
