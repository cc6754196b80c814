/* Text in JSON. */
#pragma once

#include <stdio.h>

/* In quotes. Bytes that are not UTF-8 become the replacement character. */
void json_print_string(FILE *file, const char *text);
