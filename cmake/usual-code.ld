/* Linux maps a library 64 KiB at a time, and all of that counts towards a program's memory. So the
   code that nearly every program runs goes together: starting, registering, loading, launching and
   copying. Code that is missing here only costs that memory. [!u] leaves out .text.unlikely. */
SECTIONS {
  .text.usual : {
    *(.text.hot .text.hot.* .text.startup .text.startup.*)
    */crt/*.o(.text .text.[!u]*)

    */api/context.cc.o(.text .text.[!u]*)
    */api/error.cc.o(.text .text.[!u]*)
    */api/memcpy.cc.o(.text .text.[!u]*)
    */api/memory.cc.o(.text .text.*)
    */api/memset.cc.o(.text .text.[!u]*)

    */runtime/entry.cc.o(.text .text.*)
    */runtime/chooser.cc.o(.text .text.[!u]*)
    */runtime/context.cc.o(.text .text.[!u]*)
    */runtime/copy.cc.o(.text .text.[!u]*)
    */runtime/device.cc.o(.text .text.[!u]*)
    */runtime/eager.cc.o(.text .text.[!u]*)
    */runtime/fat_binary.cc.o(.text .text.[!u]*)
    */runtime/history.cc.o(.text .text.[!u]*)
    */runtime/kernel.cc.o(.text .text.[!u]*)
    */runtime/launch.cc.o(.text .text.[!u]*)
    */runtime/mapping.cc.o(.text .text.[!u]*)
    */runtime/versions.cc.o(.text .text.[!u]*)
    */runtime/process.cc.o(.text .text.[!u]*)
    */runtime/registry.cc.o(.text .text.[!u]*)
    */runtime/staging.cc.o(.text .text.[!u]*)
    */runtime/tracing.cc.o(.text .text.[!u]*)
    */runtime/wrapper.cc.o(.text .text.[!u]*)

    */image/container.cc.o(.text .text.[!u]*)
    */image/cubin.cc.o(.text .text.[!u]*)
    */image/elf_file.cc.o(.text .text.[!u]*)
    */image/linkage.cc.o(.text .text.[!u]*)
    */image/select.cc.o(.text .text.[!u]*)
    */image/unpacked.cc.o(.text .text.[!u]*)
    */base/text.cc.o(.text .text.[!u]*)
    */driver/loader.cc.o(.text .text.[!u]*)

    /* Single functions, by their mangled names. */
    *(.text.*BindAndCall* .text.*IsFaultOfTheCode* .text.*image4Fits*)
    *(.text.*batch*ReadSetting* .text.*batch*SubmitHeld* .text.*batch*ForgetKernels*)

    /* The C and C++ libraries' parts, but for the demangler. */
    *crtbegin*.o(.text)
    *libc_nonshared.a:*(.text)
    *libstdc++.a:[!c]*(.text .text.[!u]*)
  }
} INSERT BEFORE .text;
