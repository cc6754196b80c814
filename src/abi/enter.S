/* The way from an entry point into C: saves the argument registers as a struct frame and calls dispatch. Then, with
 * the registers reloaded from the frame, jumps to the function that dispatch named, or returns if it named none. */

#include "abi/assembly.inc"

    .globl blaslift_enter
    function_begin blaslift_enter
    call_dispatch
    function_end blaslift_enter
