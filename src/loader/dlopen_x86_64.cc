// dlopen goes by its return address to learn who called it, and searches that object's RUNPATH and
// $ORIGIN. So ours has to end in a jump, which a compiler does not promise:
//
//   const auto [chosen, next] = mycudartPrepareDlopen(path);
//   return next(chosen, flags);
asm(R"(
  .pushsection .text
  .globl dlopen
  .type dlopen, @function
dlopen:
  .cfi_startproc
  endbr64
  push %rsi
  .cfi_adjust_cfa_offset 8
  call mycudartPrepareDlopen
  pop %rsi
  .cfi_adjust_cfa_offset -8
  mov %rax, %rdi
  jmp *%rdx
  .cfi_endproc
  .size dlopen, . - dlopen
  .popsection
)");
