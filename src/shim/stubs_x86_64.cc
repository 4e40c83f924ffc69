// The exported symbols. Each stub leaves the caller's arguments where they are, puts its own number
// in the register of a third floating-point argument, which no driver function has, and jumps to
// mycudartForward.
#include "shim/stubs.h"

#define EXPORT(name) "stub " #name "\n"
asm(R"(
  .pushsection .text
  .set number, 0
  .macro stub name
    .balign 32
    .globl \name
    .type \name, @function
\name:
    endbr64
    mov $number, %eax
    movd %eax, %xmm2
    jmp mycudartForward
    .size \name, . - \name
    .set number, number + 1
  .endm

  .balign 32
  .cfi_startproc
mycudartFirstStub:
)"
#include "shim_exports.inc"
    R"(
  .cfi_endproc
  .popsection
)");
#undef EXPORT

extern "C" [[gnu::visibility("hidden")]] char mycudartFirstStub[];

void* mycudart::shim::StubAddress(size_t number) { return mycudartFirstStub + 32 * number; }
