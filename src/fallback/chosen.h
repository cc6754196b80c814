/* The CPU libraries that blaslift loads itself. Any thread may call these, with a shield raised. */
#pragma once

#include "fallback/library.h"

/* The library that BLASLIFT_CPU names. NULL under auto, and after one line on stderr if it is unusable. */
const struct library *library_configured(void);

/* An installed OpenBLAS, BLIS or MKL, for a program that has no BLAS of its own; else the built-in one. */
const struct library *library_installed(void);

enum { KNOWN_LIBRARIES = 13 };

/* Loads one of the libraries that may be installed, in order of preference, if it may have LAPACK; else NULL. */
const struct library *library_known(int index);
