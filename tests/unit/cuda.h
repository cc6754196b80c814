/* CUDA as a program that uses it sees it: the stand-in, or the machine's own. */
#pragma once

/* Loads the runtime, the driver or cuBLAS if need be. The function must exist. */
void *cuda_function(const char *name);

/* Calls a function whose arguments are all integers or pointers, and returns its status. */
#define CUDA(name, ...) ((int (*)())cuda_function(#name))(__VA_ARGS__)
#define MUST(...) ck_assert_int_eq(CUDA(__VA_ARGS__), 0)
