// A driver may have functions that the shim was not built with, and a program that is linked to one
// needs it to be defined. The command makes a copy of this library in which these stubs have those
// functions' names, and preloads that. Preloading the driver itself would map 100 MB into every
// process. Each stub leads to one of the shim's, which finds its function by that name.
#include "shim/stubs.h"

asm(R"(
  .pushsection .text
  .macro stub
    .globl mycudartNewer\@_with_room_for_the_name_of_any_function_of_the_drivers
    .type mycudartNewer\@_with_room_for_the_name_of_any_function_of_the_drivers, @function
mycudartNewer\@_with_room_for_the_name_of_any_function_of_the_drivers:
    endbr64
    mov mycudartShimSpareStubs@GOTPCREL(%rip), %rax
    add $32 * \@, %rax
    jmp *%rax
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
