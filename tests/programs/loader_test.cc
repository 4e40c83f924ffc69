// Under mycudart run: libraries that the program opens itself, and imports that our runtime lacks.
#include <fstream>

#include "programs/c_programs.h"

namespace mycudart::test {
namespace {

using testing::MatchesRegex;

namespace fs = std::filesystem;

class Loader : public WithCPrograms {
 protected:
  // Opens its first argument, lazily if there is a second, and says whose cudaFree it has.
  std::string MakeOpener(const Words& flags = {}) {
    return Make("opener", R"(
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        int main(int argc, char** argv) {
          if (dlerror()) return 2;
          void* library = dlopen(argv[1], argc > 2 ? RTLD_LAZY : RTLD_NOW);
          const char* error = dlerror();
          if (error || !library) return puts(error), 1;
          void* function = dlsym(library, "cudaFree");
          return puts(function == dlsym(RTLD_DEFAULT, "cudaFree") ? "same" : "other"), 0;
        })",
                flags);
  }

  // Flags that link to a stand-in for a future runtime of NVIDIA's, which has cudaFuture.
  Words LinkToFutureRuntime() {
    std::ofstream(folder_ / "map") << "libcudart.so.13 { global: *; };";
    return {Make("future/libcudart.so.13",
                 "int cudaFuture() { return 7; } int cudaFree() { return 0; }",
                 {"-Wl,-soname,libcudart.so.13", "-Wl,--version-script=" + folder_ / "map"}),
            "-Wl,-rpath," + folder_ / "future"};
  }
};

TEST_F(Loader, OpeningTheRuntimeByAnyPathGivesOurs) {
  const std::string opener = MakeOpener({"-Wl,--disable-new-dtags,-rpath,$ORIGIN"});
  fs::copy_file(MYCUDART_NVIDIA_RUNTIME, folder_ / "libcudart-1a2b3c.so.13.0.96");
  for (const char* link : {"libcudart.so", "any name"})
    fs::create_symlink(MYCUDART_NVIDIA_RUNTIME, folder_ / link);
  for (const std::string& path :
       Words{MYCUDART_NVIDIA_RUNTIME, folder_ / "libcudart.so", folder_ / "any name",
             folder_ / "libcudart-1a2b3c.so.13.0.96", "$ORIGIN/libcudart-1a2b3c.so.13.0.96",
             "$ORIGIN/libcudart.so", "libcudart-1a2b3c.so.13.0.96", "libcudart.so",
             "libcudart.so.13"}) {
    const Outcome outcome = Run({opener, path});
    EXPECT_EQ(outcome.out + outcome.err, "same\n") << path;
  }
  EXPECT_EQ(Execute({opener, MYCUDART_NVIDIA_RUNTIME}).out, "other\n");
}

TEST_F(Loader, ARuntimeThatIsNotThereOrOfAnotherMajorVersionIsLeftAlone) {
  const std::string opener = MakeOpener();
  EXPECT_THAT(Run({opener, folder_ / "libcudart.so.13"}).out, HasSubstr("No such file"));
  EXPECT_EQ(Run({opener, Make("libcudart.so.11.0", "int cudaFree() { return 0; }")}).out,
            "other\n");
}

TEST_F(Loader, OtherLibrariesAreStillSoughtByTheCallersRules) {
  Make("private/libwanted.so", "int cudaFree() { return 0; }");
  const std::string opener = MakeOpener({"-Wl,--enable-new-dtags,-rpath,$ORIGIN/private"});
  EXPECT_EQ(Run({opener, "libwanted.so"}).out, "other\n");
  EXPECT_EQ(Run({opener, "$ORIGIN/private/libwanted.so"}).out, "other\n");

  // The same from a library, whose rules are not the program's.
  const std::string library =
      Make("deep/libopener.so",
           "void* dlopen(); int Open() { return dlopen(\"libwanted.so\", 2) ? 7 : 1; }",
           {"-Wl,--enable-new-dtags,-rpath,$ORIGIN/../private"});
  EXPECT_EQ(Run({Make("app", "int main() { return Open(); }", {library})}).status, 7);
}

// As Nsight Compute's does.
TEST_F(Loader, AnotherDlopenBehindOursCanStillHandOutItsOwnLibrary) {
  Make("libtool.so", R"(
      #define _GNU_SOURCE
      #include <dlfcn.h>
      int Answer() { return 7; }
      void* dlopen(const char* path, int flags) {
        Dl_info self;
        dladdr(dlopen, &self);
        void* (*next)(const char*, int) = dlsym(RTLD_NEXT, "dlopen");
        return next(self.dli_fname, flags);
      })");
  const std::string program = Make("app", R"(
      #include <dlfcn.h>
      int main() {
        int (*answer)() = dlsym(dlopen("libwanted.so", RTLD_NOW), "Answer");
        return answer ? answer() : 1;
      })");
  EXPECT_EQ(Run({"sh", "-c", "LD_PRELOAD=$LD_PRELOAD:libtool.so exec \"$0\"", program},
                {LibraryPath({folder_ / ""})})
                .status,
            7);
}

TEST_F(Loader, AProgramThatNeedsANewerFunctionIsLeftOnNvidiasRuntime) {
  const Words link = LinkToFutureRuntime();
  const std::string library = Make("libuser.so", "int Use() { return cudaFuture(); }", link);
  for (const std::string& program : {Make("direct", "int main() { return cudaFuture(); }", link),
                                     Make("indirect", "int main() { return Use(); }",
                                          {library, "-Wl,--allow-shlib-undefined"})}) {
    const Outcome outcome = Run({program});
    EXPECT_EQ(outcome.status, 7) << outcome;
    EXPECT_THAT(outcome.err, MatchesRegex("mycudart: [^\n]* needs cudaFuture, which is newer [^\n]*"
                                          "It runs on the runtime that it was built for.\n"));
    const Outcome traced = Execute({kCommand, "trace", program});
    EXPECT_EQ(traced.status, 7);
    EXPECT_THAT(traced.err,
                testing::HasSubstr("It is traced on the runtime that it was built for"));
    EXPECT_EQ(Execute({kCommand, "trace", "--dry-run", program}).status, 2);
  }
}

TEST_F(Loader, AWeakImportOrAFunctionThatWeHaveNeedsNoWord) {
  const char* source =
      "int cudaFuture() __attribute__((weak));"
      "int main(int argc) { return argc > 1 ? cudaFree(0) : cudaFuture ? cudaFuture() : 3; }";
  const Outcome outcome = Run({Make("app", source, LinkToFutureRuntime())});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.err, "");
}

TEST_F(Loader, ALibraryThatIsLoadedLaterGetsOneLineThatSaysWhatToDo) {
  const std::string user = Make("libuser.so", "int Use() { return cudaFuture(); }",
                                LinkToFutureRuntime() + Words{"-Wl,-z,lazy"});
  const std::string outer = Make("libouter.so", "int Outer() { return Use(); }", {user});
  const std::string opener = MakeOpener({"-Wl,-rpath,$ORIGIN"});
  for (const Words& how : {Words{user},
                           {user, "lazily"},
                           {outer},
                           {outer, "lazily"},
                           {"libuser.so"},
                           {"libuser.so", "lazily"}}) {
    const Outcome outcome = Run(Words{opener} + how);
    EXPECT_THAT(outcome.err, MatchesRegex("mycudart: [^\n]*libuser.so needs cudaFuture, [^\n]*"
                                          "Build mycudart with a newer one[^\n]*\n"))
        << how[0];
    EXPECT_THAT(outcome.out, HasSubstr(how.size() == 1 ? "cudaFuture" : "same"));
  }
}

}  // namespace
}  // namespace mycudart::test
