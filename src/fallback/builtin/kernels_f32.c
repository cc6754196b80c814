#define KERNEL_TYPE f32
#define IS_DOUBLE 0
#define IS_COMPLEX 0
#include "fallback/builtin/template.h"
