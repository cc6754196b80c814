/* What an executable or library says about itself. The file is read, never run, and may be damaged. */
#pragma once

#include "call/routine.h"

struct elf_facts {
    enum { ELF_UNREADABLE, ELF_NOT_ONE, ELF_FOREIGN, ELF_NATIVE } kind;
    char loader[256]; /* Empty if it needs none. */
    bool imports[ROUTINE_COUNT];
    bool exports_blas;
    bool holds_blas; /* Its own code has a routine, by a symbol or by the name that the routine gives to xerbla. */
};

struct elf_facts elf_examine(const char *path);
