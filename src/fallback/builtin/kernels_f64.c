#define KERNEL_TYPE f64
#define IS_DOUBLE 1
#define IS_COMPLEX 0
#include "fallback/builtin/template.h"
