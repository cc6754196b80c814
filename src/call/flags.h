/* CBLAS's enumerations and Fortran's letters. An unknown value becomes one that is invalid on the other side. */
#pragma once

#include "call/routine.h"

#include <string.h>

/* Each CBLAS enumeration counts up from its first value. 'R' is OpenBLAS's conjugate without transposition. */
static const struct {
    int first;
    char letters[5];
} enumerations[] = {
    [ARG_LAYOUT] = {101, "RC"}, [ARG_TRANS_A] = {111, "NTCR"}, [ARG_TRANS_B] = {111, "NTCR"},
    [ARG_UPLO] = {121, "UL"},   [ARG_DIAG] = {131, "NU"},      [ARG_SIDE] = {141, "LR"},
};

static inline char flag_from_cblas(enum argument flag, int value)
{
    unsigned index = (unsigned)value - enumerations[flag].first;
    return (char)(index < sizeof enumerations[flag].letters ? enumerations[flag].letters[index] : '\0');
}

static inline int flag_to_cblas(enum argument flag, char letter)
{
    const char *found = letter ? strchr(enumerations[flag].letters, letter) : NULL;
    return found ? enumerations[flag].first + (int)(found - enumerations[flag].letters) : 0;
}

/* Clearing this bit makes a letter upper case, and makes nothing else a letter. */
static inline char flag_in_upper_case(char letter)
{
    return (char)(letter & ~0x20);
}
