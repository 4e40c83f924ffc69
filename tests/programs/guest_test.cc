// What a process must not notice of us.
#include "programs/c_programs.h"

namespace mycudart::test {
namespace {

class Guest : public WithCPrograms {
 protected:
  void ExpectAsAlone(const Words& command, const std::string& out) const {
    for (const char* tool : {"run", "debug", "trace"}) {
      const Outcome outcome =
          Execute(Words{kCommand, tool, "sh", "-c", "\"$@\"; true", "-"} + command, dry_run_);
      EXPECT_EQ(outcome.out, out) << tool;
      if (tool != std::string("trace")) {
        EXPECT_EQ(outcome.err, "") << tool;
      }
    }
  }

  // Runs `before`, makes a launch that is refused with a message, and exits with `result`.
  Outcome Provoke(const std::string& before, const std::string& result) {
    const std::string program = Make("app", R"(
        #define _GNU_SOURCE
        #include <errno.h>
        #include <fcntl.h>
        #include <signal.h>
        #include <stdio.h>
        #include <sys/mman.h>
        #include <sys/resource.h>
        #include <unistd.h>
        #include <wchar.h>
        int main() {
          void* memory;
          int ends[2];
          cudaMalloc(&memory, 64L);
          )" + before + R"(;
          if (!cudaFree(memory + 8)) return 9;
          return )" + result + ";}",
                                     {std::string(kLibraries) + "/libmycudart.so"});
    return Execute({program}, {LibraryPath({kLibraries, kDryRun})});
  }

  Words dry_run_ = {LibraryPath({kDryRun})};
};

TEST_F(Guest, BringsNoLibraryButTheCLibrarysIntoAChild) {
  ExpectAsAlone(
      {"sh", "-c",
       "grep -o '/lib[^/]*$' /proc/$$/maps | grep -vE 'cuda|/lib(c|m|dl|pthread).so' | sort -u"},
      "");
}

TEST_F(Guest, LeavesAChildRoomUnderASmallLimit) {
  ExpectAsAlone({"sh", "-c", "ulimit -v 20000; /bin/echo hello"}, "hello\n");
}

TEST_F(Guest, IsSkippedByOtherDynamicLinkers) {
  const std::string source = R"(
      void exit(int);
      int puts(const char*);
      __attribute__((force_align_arg_pointer)) void _start() { puts("hello"), exit(0); })";
  const std::string musl = "/lib/ld-musl-x86_64.so.1";
  if (!std::filesystem::exists(musl) || !std::filesystem::exists("/lib32/libc.so.6"))
    GTEST_SKIP() << "It needs musl and a 32-bit C library.";
  const Words programs = {
      Make("musl", source, {"-nostdlib", "-pie", "-fPIE", musl, "-Wl,--dynamic-linker=" + musl}),
      Make("i386", source, {"-m32", "-nostdlib", "/lib32/libc.so.6"})};
  ASSERT_TRUE(Install(folder_ / "prefix"));
  for (const std::string& program : programs) {
    ExpectAsAlone({program}, "hello\n");
    const Outcome installed = Execute({folder_ / "prefix/bin/mycudart", "run", program}, dry_run_);
    EXPECT_EQ(installed.out + installed.err, "hello\n");
  }
}

TEST_F(Guest, AMessageRaisesNoSignal) {
  const std::string keep = "fcntl(2, F_DUPFD_CLOEXEC, 3);";
  EXPECT_EQ(Provoke(keep + "pipe(ends); dup2(ends[1], 2); close(ends[0])", "0").status, 0);
  EXPECT_EQ(Provoke("setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0})", "0").status, 0);
}

TEST_F(Guest, AMessageStaysOutOfAFileThatTookItsDescriptor) {
  EXPECT_EQ(Provoke(R"(close(2); memfd_create("data", 0))", "lseek(2, 0, SEEK_END)").status, 0);
  EXPECT_THAT(Provoke("dup2(1, 2)", "0").out, HasSubstr("8 bytes into an allocation"));
}

TEST_F(Guest, AMessageLeavesTheStreamsOrientationOpen) {
  const Outcome outcome = Provoke("", R"(fwprintf(stderr, L"own") < 0)");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("8 bytes into an allocation"), testing::EndsWith("own")));
}

TEST_F(Guest, AThreadThatIsCancelledInACallUnwindsThroughUs) {
  const std::string program = Make("app", R"(
      #include <pthread.h>
      void Cancel(void* unused) { pthread_cancel(pthread_self()), pthread_testcancel(); }
      void* Call(void* unused) { return cudaLaunchHostFunc(0L, Cancel, 0L), 0L; }
      int main() {
        pthread_t thread;
        void* result;
        pthread_create(&thread, 0, Call, 0);
        pthread_join(thread, &result);
        return result == PTHREAD_CANCELED ? 7 : 1;
      })",
                                   {"-pthread", std::string(kLibraries) + "/libmycudart.so"});
  EXPECT_EQ(Run({program}, {LibraryPath({kLibraries, kDryRun})}).status, 7);
}

TEST_F(Guest, ConstructorsRunInTheirOwnOrderUnderAProfile) {
  const std::string first =
      Make("libfirst.so", R"(__attribute__((constructor)) void First() { puts("first"); })");
  const std::string work = Make("libwork.so", R"(
      __attribute__((constructor)) void Second() { puts("second"); }
      int Work() { return cuInit(0) + cudaDeviceSynchronize(); })",
                                {"-Wl,--no-as-needed", first, MYCUDART_NVIDIA_RUNTIME,
                                 std::string(kDryRun) + "/libcuda.so.1"});
  const Outcome outcome =
      Execute({kCommand, "profile", "--json", "-o", folder_ / "trace",
               Make("app", "int main() { return Work(); }", {work, "-Wl,--allow-shlib-undefined"})},
              dry_run_);
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("first\nsecond\n"));
}

TEST(BundledDriver, IsNamedUnderRun) {
  const TemporaryFolder folder;
  const std::string copy = "libcuda-1a2b3c4d.so.1";
  std::ofstream(folder / "main.c") << "int main(void) { return 0; }";
  ASSERT_TRUE(Succeeds(
      {"cc", "-shared", "-x", "c", "/dev/null", "-Wl,-soname," + copy, "-o", folder / copy}));
  ASSERT_TRUE(Succeeds(
      {"cc", folder / "main.c", "-Wl,--no-as-needed", folder / copy, "-o", folder / "app"}));
  const Outcome outcome = Execute({kCommand, "run", folder / "app"}, OnDryRun({folder / ""}));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("is linked to " + copy + ", a bundled copy of the driver"));
}

}  // namespace
}  // namespace mycudart::test
