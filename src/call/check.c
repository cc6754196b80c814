#include "call/check.h"

#include "support/numbers.h"

static bool is_valid(const struct call *call, enum argument argument)
{
    switch (argument_kind(argument)) {
    case KIND_FLAG: {
        char letter = call->flags[argument - ARG_LAYOUT];
        return flag_to_cblas(argument, letter) != 0 && (letter != 'R' || argument == ARG_LAYOUT);
    }
    case KIND_SIZE:
        return call->sizes[argument - ARG_M] >= 0;
    case KIND_STRIDE: {
        enum role role = argument - ARG_LDA;
        struct block extent = call_extent(call, role);
        return call->operands[role].stride >= larger(call->layout == 'R' ? extent.columns : extent.rows, 1);
    }
    default:
        return true;
    }
}

enum argument call_first_error(const struct call *call)
{
    if (!is_valid(call, ARG_LAYOUT))
        return ARG_LAYOUT;
    for (const uint8_t *argument = call->routine->arguments; *argument; argument++)
        if (!is_valid(call, *argument))
            return *argument;
    return ARG_END;
}
