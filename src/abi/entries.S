/* Every exported BLAS name, stamped out from the routine table.
 *
 * An entry point walks its list of bindings for the one that covers its return address, and jumps to that binding's
 * target with the registers and stack as the caller left them. That is why this is assembly: hidden string lengths,
 * other compilers' return conventions and a program's own function of the same name all pass through unread.
 *
 * A target is the CPU library's function, blaslift_enter, or, where routine_is_normalised, the routine's gate. A gate sends a call straight to the
 * CPU library when every size is at least 2 and their product is small. It reads the low 32 bits of each size, which
 * serves both integer widths: a call that it misjudges still reaches a function of its own width. */

#include "abi/assembly.inc"

#ifndef DROP_IN
#define DROP_IN 0
#endif

.macro gate name, cblas, arguments:vararg
    function_begin \name
    gate_begin
    .set .Lposition, \cblas
    .irp argument, \arguments
        .irp size, ARG_M, ARG_N, ARG_K
            .ifc \argument, \size
                gate_size .Lposition, \cblas
            .endif
        .endr
        .set .Lposition, .Lposition + 1
    .endr
    gate_end
    function_end \name
.endm

.macro entry name, gate
    .bss
    .balign 8
.Lslot_\name:
    .zero 8

    .section .rodata /* A struct entry */
    .balign 4
.Lrecord_\name:
    .long .Lslot_\name - .Lrecord_\name, \gate - .Lrecord_\name
    .short .Lroutine
    .byte .Lspelling, DROP_IN

    .globl \name
    function_begin \name
    jump_to_binding .Lslot_\name, .Lrecord_\name
    function_end \name
.endm

.macro spelling routine, prefix, suffix, cblas
    .if \cblas && .Lreturns_complex
        entry \prefix\routine\()_sub\suffix, gate_\routine\()_\cblas
    .else
        entry \prefix\routine\suffix, gate_\routine\()_\cblas
    .endif
    .set .Lspelling, .Lspelling + 1
.endm

.macro routine name, type, result, arguments:vararg
    .set .Lreturns_complex, 0
    .irp complex, TYPE_C32_RESULT_VALUE, TYPE_C64_RESULT_VALUE
        .ifc \type\()_\result, \complex
            .set .Lreturns_complex, 1
        .endif
    .endr
    gate gate_\name\()_0, 0, \arguments
    gate gate_\name\()_1, 1, \arguments
    .set .Lspelling, 0
#define SPELLING(id, prefix, suffix, cblas, bits) spelling \name, prefix, suffix, cblas;
#include "call/spellings.def"
    .set .Lroutine, .Lroutine + 1
.endm

    .set .Lroutine, 0
#define ROUTINE(name, type, operation, storage, result, ...) routine name, type, result, __VA_ARGS__;
#include "call/routines.def"

/* Marks a copy of blaslift, so that no copy takes another for a CPU library. */
    .section .rodata
    .globl blaslift_marker
    .type blaslift_marker, %object
    .size blaslift_marker, 1
blaslift_marker:
    .byte 0
