#include "call/routine.h"

#include <stdio.h>
#include <string.h>

const struct routine routines[ROUTINE_COUNT] = {
#define ROUTINE(name, type, operation, result, ...) {#name, type, operation, result, {__VA_ARGS__}},
#include "call/routines.def"
};

const struct spelling_rule spellings[SPELLING_COUNT] = {
#define SPELLING(id, ...) {__VA_ARGS__},
#include "call/spellings.def"
};

const struct routine *routine_for(enum operation operation, enum type type)
{
    for (int i = 0; i < ROUTINE_COUNT; i++)
        if (routines[i].operation == operation && routines[i].type == type)
            return &routines[i];
    return NULL;
}

bool routine_takes(const struct routine *routine, enum argument argument)
{
    return memchr(routine->arguments, (int)argument, sizeof routine->arguments) != NULL;
}

struct symbol_name routine_symbol(const struct routine *routine, enum spelling spelling)
{
    const struct spelling_rule *rule = &spellings[spelling];
    struct symbol_name name;
    snprintf(name.text, sizeof name.text, "%s%s%s", rule->prefix, routine->name, rule->suffix);
    return name;
}
