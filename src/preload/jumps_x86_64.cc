// dlopen and dlsym go by their return address to learn who called them: for that object's RUNPATH
// and $ORIGIN, and for RTLD_NEXT. So ours have to end in a jump, which a compiler does not promise:
//
//   const auto [first, next] = prepare(first, second);
//   return next(first, second);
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
    endbr64
    push %rsi
    .cfi_adjust_cfa_offset 8
    call \prepare
    pop %rsi
    .cfi_adjust_cfa_offset -8
    mov %rax, %rdi
    jmp *%rdx
    .cfi_endproc
    .size \name, . - \name
  .endm

  interpose dlopen, mycudartPrepareDlopen
  interpose dlsym, mycudartPrepareDlsym
  .popsection
)");
