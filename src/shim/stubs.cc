// The exported symbols. Each stub leaves the caller's arguments where they are, puts its own number
// in the register of a third floating-point argument, which no driver function has, and jumps to
// mycudartForward.
#include "shim/stubs.h"

#ifdef __aarch64__
#define FORWARD "bti c; mov w16, #number; fmov s2, w16; b mycudartForward"
#else
#define FORWARD "endbr64; mov $number, %eax; movd %eax, %xmm2; jmp mycudartForward"
#endif

#define EXPORT(name, stream) "export " #name "\n"
asm(R"(
  .pushsection .text
  .set number, 0
  .macro stub
)" FORWARD R"(
    .balign 32
    .set number, number + 1
  .endm
  .macro export name
    .globl \name
    .type \name, @function
\name:
    stub
    .size \name, . - \name
  .endm

  .balign 32
  .cfi_startproc
mycudartFirstStub:
)"
#include "shim_exports.inc"
    ".globl mycudartShimSpareStubs\nmycudartShimSpareStubs:\n" MYCUDART_REPEAT(
        MYCUDART_SPARE_STUBS) R"(
    stub
  .endr
  .cfi_endproc
  .popsection
)");
#undef EXPORT
#undef FORWARD

extern "C" [[gnu::visibility("hidden")]] char mycudartFirstStub[];

void* mycudart::shim::StubAddress(size_t number) { return mycudartFirstStub + kStubBytes * number; }
