/* Netlib's rules for arguments, on a call in either layout. */
#pragma once

#include "call/call.h"

/* The first argument that Netlib would reject, or ARG_END. */
enum argument call_first_error(const struct call *call);
