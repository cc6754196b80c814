/* A libFuzzer target: the first byte picks a variable, and the rest is its value. */

#include "support/settings.h"
#include "support/numbers.h"

#include <stdlib.h>
#include <string.h>

static void require(bool condition)
{
    if (!condition)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    if (count == 0)
        return 0;
    static const struct settings defaults;
    static struct settings parsed;
    memset(&parsed, 0, sizeof parsed);
    char *value = strndup((const char *)bytes + 1, count - 1);
    bool understood = settings_apply(&parsed, bytes[0] % SETTING_COUNT, value);
    free(value);

    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the padding of both is zero. */
    require(understood || memcmp(&parsed, &defaults, sizeof parsed) == 0);
    require(parsed.threads >= 0 && parsed.threads <= MOST_THREADS);
    require(parsed.gpu_memory == 0 || parsed.gpu_memory >= KIB);
    require(parsed.device_count >= 0 && parsed.device_count <= MOST_DEVICES);
    for (int i = 0; i < parsed.device_count; i++)
        require(parsed.devices[i] >= 0);
    return 0;
}
