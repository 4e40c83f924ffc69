// dlopen and dlsym go by their return address to learn who called them: for that object's RUNPATH
// and $ORIGIN, and for RTLD_NEXT. So ours have to end in a jump, which a compiler does not promise:
//
//   const auto [first, next] = prepare(first, second);
//   return next(first, second);
#ifdef __aarch64__
#define PREPARE_AND_JUMP                                                               \
  "bti c; stp x1, x30, [sp, -16]!; .cfi_adjust_cfa_offset 16; .cfi_rel_offset x30, 8;" \
  "bl \\prepare; mov x16, x1;"                                                         \
  "ldp x1, x30, [sp], 16; .cfi_adjust_cfa_offset -16; .cfi_restore x30;"               \
  "br x16"
#else
#define PREPARE_AND_JUMP                          \
  "endbr64; push %rsi; .cfi_adjust_cfa_offset 8;" \
  "call \\prepare; mov %rax, %rdi;"               \
  "pop %rsi; .cfi_adjust_cfa_offset -8;"          \
  "jmp *%rdx"
#endif

asm(R"(
  .pushsection .text
  .macro interpose name, prepare
    .globl \name
    .type \name, @function
\name:
    .globl mycudart_own_\name
    .hidden mycudart_own_\name
mycudart_own_\name:
    .cfi_startproc
)" PREPARE_AND_JUMP R"(
    .cfi_endproc
    .size \name, . - \name
  .endm

  interpose dlopen, mycudartPrepareDlopen
  interpose dlsym, mycudartPrepareDlsym
  .popsection
)");
