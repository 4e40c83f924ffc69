// A driver may have functions that the shim was not built with, and a program that is linked to one
// needs it to be defined. The command makes a copy of this library in which these stubs have those
// functions' names, and preloads that. Preloading the driver itself would map 100 MB into every
// process. Each stub leads to one of the shim's, which finds its function by that name.
#include "shim/stubs.h"

#ifdef __aarch64__
#define JUMP                                                      \
  "bti c; adrp x16, :got:mycudartShimSpareStubs; ldr x16, [x16, " \
  ":got_lo12:mycudartShimSpareStubs];"                            \
  "add x16, x16, 32 * \\@; br x16"
#else
#define JUMP \
  "endbr64; mov mycudartShimSpareStubs@GOTPCREL(%rip), %rax; add $32 * \\@, %rax; jmp *%rax"
#endif

asm(R"(
  .pushsection .text
  .macro stub
    .globl mycudartNewer\@_with_room_for_the_name_of_any_function_of_the_drivers
    .type mycudartNewer\@_with_room_for_the_name_of_any_function_of_the_drivers, @function
mycudartNewer\@_with_room_for_the_name_of_any_function_of_the_drivers:
)" JUMP R"(
    .balign 32
  .endm

  .balign 32
  .globl mycudartBeforeNewerStubs
mycudartBeforeNewerStubs:
  .skip 32
)" MYCUDART_REPEAT(MYCUDART_NAMED_STUBS) R"(
    stub
  .endr
  .popsection
)");
