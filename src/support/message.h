/* blaslift's only way to the terminal. Any thread may call it. */
#pragma once

/* Writes "blaslift: TEXT\n" to stderr in one write, with control characters shown as '?'. Keeps errno. */
void message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Takes the argument's position, and the length and text of the routine's name. */
#define INVALID_ARGUMENT_FORMAT "argument %d of %.*s is invalid, so the call did nothing"
