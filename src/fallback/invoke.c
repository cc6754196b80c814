#include "fallback/invoke.h"

#include "call/flags.h"

#include <string.h>

/* Both supported ABIs hand out integer and floating-point registers independently, and let a function ignore trailing
 * arguments, so one prototype reaches every routine. Both are little-endian, so a 64-bit integer serves a 32-bit
 * reader too, and a float travels as the low half of a double. */
enum { MOST_WORDS = 15, MOST_REALS = 2 };

typedef intptr_t word;

#define CALL_RETURNING(type, function, arguments)                                                                      \
    ((type(*)(double, double, word, word, word, word, word, word, word, word, word, word, word, word, word, word,      \
              word))(function))((arguments)->reals[0], (arguments)->reals[1], (arguments)->words[0],                   \
                                (arguments)->words[1], (arguments)->words[2], (arguments)->words[3],                   \
                                (arguments)->words[4], (arguments)->words[5], (arguments)->words[6],                   \
                                (arguments)->words[7], (arguments)->words[8], (arguments)->words[9],                   \
                                (arguments)->words[10], (arguments)->words[11], (arguments)->words[12],                \
                                (arguments)->words[13], (arguments)->words[14])

struct arguments {
    word words[MOST_WORDS];
    double reals[MOST_REALS];
    int word_count, real_count;
};

static void add_word(struct arguments *arguments, word value)
{
    arguments->words[arguments->word_count++] = value;
}

static void add_argument(struct arguments *arguments, bool cblas, const struct call *call, enum argument argument)
{
    switch (argument_kind(argument)) {
    case KIND_FLAG: {
        const char *letter = &call->flags[argument - ARG_LAYOUT];
        add_word(arguments, cblas ? flag_to_cblas(argument, *letter) : (word)letter);
        break;
    }
    case KIND_SIZE:
    case KIND_STRIDE: {
        const int64_t *integer =
            argument < ARG_LDA ? &call->sizes[argument - ARG_M] : &call->operands[argument - ARG_LDA].stride;
        add_word(arguments, cblas ? *integer : (word)integer);
        break;
    }
    case KIND_ARRAY:
        add_word(arguments, (word)call->operands[argument - ARG_A].data);
        break;
    case KIND_SCALAR: {
        const union scalar *scalar = &call->scalars[scalar_index(argument)];
        if (cblas && !type_is_complex(routine_scalar_type(call->routine, argument)))
            arguments->reals[arguments->real_count++] = scalar->f64[0];
        else
            add_word(arguments, (word)scalar);
        break;
    }
    }
}

static union scalar call_for_number(const void *function, enum type type, const struct arguments *arguments)
{
    /* A real result comes back in the same register as the real part of a complex one. */
    union {
        union scalar scalar;
        _Complex float c32;
        _Complex double c64;
    } result = {0};
    if (type_is_double(type))
        result.c64 = CALL_RETURNING(_Complex double, function, arguments);
    else
        result.c32 = CALL_RETURNING(_Complex float, function, arguments);
    union scalar number = {0};
    memcpy(&number, &result, type_size(type));
    return number;
}

union scalar invoke(const void *function, struct convention convention, const struct call *call)
{
    const struct routine *routine = call->routine;
    union scalar result = {0};
    struct arguments arguments = {0};
    if (convention.complex_by_argument)
        add_word(&arguments, (word)&result);
    if (convention.cblas && routine_gains_layout(routine))
        add_argument(&arguments, true, call, ARG_LAYOUT);
    for (const uint8_t *argument = routine->arguments; *argument; argument++)
        add_argument(&arguments, convention.cblas, call, *argument);
    for (const uint8_t *argument = routine->arguments; *argument; argument++)
        if (!convention.cblas && argument_kind(*argument) == KIND_FLAG)
            add_word(&arguments, 1);
    bool by_last_argument = convention.cblas && routine_returns_complex(routine);
    if (by_last_argument)
        add_word(&arguments, (word)&result);

    if (routine->result == RESULT_NONE || routine->result == RESULT_INDEX || by_last_argument ||
        convention.complex_by_argument) {
        int64_t index = CALL_RETURNING(int64_t, function, &arguments);
        if (routine->result == RESULT_INDEX)
            result.index =
                (convention.wide ? index : (int32_t)index) + (convention.cblas && call->n > 0 && call->x.stride > 0);
        return result;
    }
    if (convention.float_as_double)
        return (union scalar){.f32 = {(float)call_for_number(function, TYPE_F64, &arguments).f64[0]}};
    return call_for_number(function, routine_result_type(routine), &arguments);
}
