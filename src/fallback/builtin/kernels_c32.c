#define KERNEL_TYPE c32
#define IS_DOUBLE 0
#define IS_COMPLEX 1
#include "fallback/builtin/template.h"
