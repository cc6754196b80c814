#include "support/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void message(const char *format, ...)
{
    int saved_errno = errno;
    char text[768];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    for (char *letter = text; *letter; letter++)
        if ((unsigned char)*letter < ' ')
            *letter = '?';
    dprintf(STDERR_FILENO, "blaslift: %s\n", text);
    errno = saved_errno;
}
