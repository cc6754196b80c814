#include "abi/frame.h"

#include <string.h>

/* Both supported ABIs hand out integer and floating-point registers independently, and 8 bytes of stack a word. */
struct reader {
    const struct frame *frame;
    struct convention convention;
    int words, vectors;
};

static union word next_word(struct reader *reader)
{
    int index = reader->words++;
    return index < ARGUMENT_REGISTERS ? reader->frame->words[index] : reader->frame->stack[index - ARGUMENT_REGISTERS];
}

static char read_flag(struct reader *reader, enum argument flag)
{
    union word word = next_word(reader);
    if (reader->convention.cblas)
        return flag_from_cblas(flag, (int)word.integer);
    char letter = *(const char *)word.pointer;
    return (char)(letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
}

static int64_t read_integer(struct reader *reader)
{
    union word word = next_word(reader);
    if (reader->convention.cblas)
        return reader->convention.wide ? word.integer : (int32_t)word.integer;
    return reader->convention.wide ? *(const int64_t *)word.pointer : *(const int32_t *)word.pointer;
}

static union scalar read_scalar(struct reader *reader, enum type type)
{
    bool by_value = reader->convention.cblas && !type_is_complex(type);
    const void *source = by_value ? &reader->frame->vectors[reader->vectors++] : next_word(reader).pointer;
    union scalar scalar = {.f64 = {0}};
    memcpy(&scalar, source, type_size(type));
    return scalar;
}

void frame_decode(const struct frame *frame, const struct routine *routine, struct convention convention,
                  struct call *call)
{
    struct reader reader = {.frame = frame, .convention = convention};
    *call = (struct call){.routine = routine, .layout = 'C'};
    if (convention.cblas)
        call->layout = read_flag(&reader, ARG_LAYOUT);
    for (const uint8_t *argument = routine->arguments; *argument; argument++) {
        switch (argument_kind(*argument)) {
        case KIND_FLAG:
            call->flags[*argument - ARG_LAYOUT] = read_flag(&reader, *argument);
            break;
        case KIND_SIZE:
            call->sizes[*argument - ARG_M] = read_integer(&reader);
            break;
        case KIND_STRIDE:
            call->operands[*argument - ARG_LDA].stride = read_integer(&reader);
            break;
        case KIND_ARRAY:
            call->operands[*argument - ARG_A].data = next_word(&reader).pointer;
            break;
        case KIND_SCALAR:
            call->scalars[*argument - ARG_ALPHA] = read_scalar(&reader, routine->type);
            break;
        }
    }
}
