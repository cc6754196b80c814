#include "fallback/invoke.h"

/* Both supported ABIs hand out integer and floating-point registers independently, and let a function ignore trailing
 * arguments, so one prototype reaches every routine. Both are little-endian, so a 64-bit integer serves a 32-bit
 * reader too, and a float travels as the low half of a double. */
enum { MOST_WORDS = 16, MOST_REALS = 2 };

typedef intptr_t word;
typedef void any_routine(double, double, word, word, word, word, word, word, word, word, word, word, word, word, word,
                         word, word, word);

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
        const union scalar *scalar = &call->scalars[argument - ARG_ALPHA];
        if (cblas && !type_is_complex(call_type(call)))
            arguments->reals[arguments->real_count++] = scalar->f64[0];
        else
            add_word(arguments, (word)scalar);
        break;
    }
    }
}

void invoke(const void *function, struct convention convention, const struct call *call)
{
    struct arguments arguments = {0};
    if (convention.cblas)
        add_argument(&arguments, true, call, ARG_LAYOUT);
    for (const uint8_t *argument = call->routine->arguments; *argument; argument++)
        add_argument(&arguments, convention.cblas, call, *argument);
    for (const uint8_t *argument = call->routine->arguments; *argument; argument++)
        if (!convention.cblas && argument_kind(*argument) == KIND_FLAG)
            add_word(&arguments, 1);

    const word *w = arguments.words;
    ((any_routine *)function)(arguments.reals[0], arguments.reals[1], w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7],
                              w[8], w[9], w[10], w[11], w[12], w[13], w[14], w[15]);
}
