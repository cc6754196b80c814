/* A program built with AddressSanitizer refuses to start behind any preload, for fear of one that replaces malloc.
 * blaslift replaces nothing that it intercepts. The program's own definition and ASAN_OPTIONS both outrank this. */

__attribute__((visibility("default"))) const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
