#include "workload/family.h"

#include "support/numbers.h"

#include <string.h>

/* clang-format off */
const struct family families[] = {
    {"gemm", "sdcz", FORM_PRODUCT, GENERAL, STORAGE_FULL, false, "transa transb m n k alpha A B beta C"},
};
/* clang-format on */

const int family_count = COUNT_OF(families);

int family_find(const char *routine, char *type)
{
    *type = routine[0];
    for (int i = 0; i < family_count && *type; i++)
        if (strchr(families[i].types, *type) && strcmp(families[i].name, routine + 1) == 0)
            return i;
    return -1;
}

bool family_takes(const struct family *family, const char *argument)
{
    for (const char *word = family->arguments; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (length == strlen(argument) && strncmp(word, argument, length) == 0)
            return true;
        word += length;
    }
    return false;
}
