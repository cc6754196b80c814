/* Lets native.py time a function as C calls it. Every argument of the native API is an integer or an address. */

#include <stdint.h>

int repeat(int (*function)(intptr_t, ...), const intptr_t *w, int64_t times);

int repeat(int (*function)(intptr_t, ...), const intptr_t *w, int64_t times)
{
    int status = 0;
    while (times-- > 0)
        status = function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13], w[14],
                          w[15], w[16], w[17], w[18], w[19]);
    return status;
}
