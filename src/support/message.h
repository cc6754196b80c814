/* blaslift's only way to the terminal. Any thread may call it. */
#pragma once

/* Writes "blaslift: TEXT\n" to stderr in one write, with control characters shown as '?'. Keeps errno. */
void message(const char *format, ...) __attribute__((format(printf, 1, 2)));
