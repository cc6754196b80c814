#include "support/mappings.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A line is "start-end permissions offset device inode name", and the lines rise by address. */
bool mapping_at(const void *address, struct mapping *mapping)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;
    char *line = NULL;
    size_t capacity = 0;
    *mapping = (struct mapping){0};
    while ((uintptr_t)mapping->end <= (uintptr_t)address && getline(&line, &capacity, maps) > 0) {
        char *rest = NULL;
        mapping->start = (char *)strtoull(line, &rest, 16);
        mapping->end = (char *)strtoull(rest + 1, &rest, 16);
        static const char nameless[] = " rw-p 00000000 00:00 0";
        mapping->is_private_anonymous = strncmp(rest, nameless, strlen(nameless)) == 0 &&
                                        !rest[strlen(nameless) + strspn(rest + strlen(nameless), " \n")];
    }
    free(line);
    fclose(maps);
    return (uintptr_t)mapping->start <= (uintptr_t)address && (uintptr_t)address < (uintptr_t)mapping->end;
}
