#define KERNEL_TYPE c64
#define IS_DOUBLE 1
#define IS_COMPLEX 1
#include "fallback/builtin/template.h"
