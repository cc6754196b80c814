/* blaslift loads this library for cuBLAS's sake, and calls nothing in it. */

__attribute__((visibility("default"))) unsigned long cublasLtGetVersion(void)
{
    return 0;
}
