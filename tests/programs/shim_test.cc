// How programs arrive at the shim, and how it arrives at the driver.
#include "base/text.h"
#include "programs/c_programs.h"

namespace mycudart::test {
namespace {

using testing::EndsWith;

constexpr const char* kDriverOnly = MYCUDART_BUILD_DIR "/tests/driver_only";
constexpr const char* kProbeImage = MYCUDART_BUILD_DIR "/tests/fixtures/plain.fatbin";

Words LaunchesOfDriverOnly() {
  const std::string rest = ">>>({?})  sm_90 on device 0";
  const std::string via = "  [via the driver]";
  return {"probe<<<1, 1, 0, stream 0" + rest + via, "probe<<<2, 1, 0, stream 0" + rest + via,
          "probe<<<3, 1, 0, stream 0" + rest + "  [cooperative]" + via,
          "probe<<<4, 1, 0, stream 0" + rest + "  [cluster 2]  [dependent launch]" + via,
          "probe<<<5, 1, 0, per-thread stream" + rest + via};
}

// An extern "C" kernel's pointer shows as its eight bytes, which are the same in each launch.
Words WithoutThePointer(Words lines) {
  const size_t start = lines.empty() ? 0 : lines[0].find('{');
  const std::string bytes = lines.empty() ? "" : lines[0].substr(start + 1, 23);
  for (std::string& line : lines) {
    if (const size_t at = line.find(bytes); at != std::string::npos) line.replace(at, 23, "?");
  }
  return lines;
}

class Shimmed : public WithCPrograms {
 protected:
  // A driver of another age: it has cuFuture, and lacks nearly all that the shim exports.
  std::string MakeDriver(const std::string& folder = "driver") {
    return Make(folder + "/libcuda.so.1", R"(
        #include <string.h>
        int cudbgIpcFlag;
        int cuInit(unsigned flags) { return 7; }
        int cuFuture() { return 8; }
        int cuTexRefSetMipmapLevelClamp(long a, float x, float y) { return a + 10 * x + 100 * y; }
        int cuTensorMapEncodeIm2col(long a, long b, long c, long d, long e, long f, long g, long h,
                                    long i, long j, long k, long l, long m, long n) {
          return a + b + c + d + e + f + g + h + i + j + k + l + m + 100 * n;
        }
        int cuGetProcAddress_v2(const char* name, void** function) {
          *function = !strcmp(name, "cuInit") ? (void*)cuInit : !strcmp(name, "cuFuture") ? cuFuture : 0;
          return 0;
        })",
                {"-Wl,-soname,libcuda.so.1,-Bsymbolic"});
  }

  // Opens its first argument, and says which file each of the others is in, by dlsym and by
  // cuGetProcAddress.
  std::string MakeAsker() {
    return Make("asker", R"(
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        #include <string.h>
        const char* Where(void* address) {
          Dl_info info;
          return !dladdr(address, &info) ? "-" : strstr(info.dli_fname, "shim") ? "shim" : "driver";
        }
        int main(int argc, char** argv) {
          void* library = dlopen(argv[1], RTLD_NOW);
          if (!library) return puts(dlerror()), 1;
          int (*get)(const char*, void**, int, long, void*) = dlsym(library, "cuGetProcAddress_v2");
          for (int i = 2; i < argc; ++i) {
            void* found = dlsym(library, argv[i]);
            if (!found == !dlerror()) return 2;
            printf("%s/", Where(found));
            get(argv[i], &found, 12000, 0, 0);
            printf("%s ", Where(found));
          }
          return 0;
        })");
  }

  Words WithDriver() const { return {"LD_LIBRARY_PATH=" + folder_ / "driver"}; }
};

TEST_F(Shimmed, OpeningTheDriverInAnyWayGivesWhatItHasAndNoMore) {
  const std::string driver = MakeDriver();
  std::filesystem::create_symlink(driver, folder_ / "any name");
  const std::string asker = MakeAsker();
  for (const std::string& path :
       Words{"libcuda.so.1", "libcuda.so", driver, folder_ / "any name"}) {
    const Outcome outcome =
        Run({asker, path, "cuInit", "cuFuture", "cuMemFree_v2", "cudbgIpcFlag"}, WithDriver());
    EXPECT_EQ(outcome.out + outcome.err, "shim/shim driver/driver -/- driver/- ") << path;
  }
  EXPECT_EQ(Run({asker, MakeDriver("another"), "cuInit"}, WithDriver()).out, "driver/driver ");
}

TEST_F(Shimmed, ALinkedProgramsCallsArriveWithAllTheirArguments) {
  const std::string program = Make("app", R"(
      #include <stdio.h>
      int cuTexRefSetMipmapLevelClamp(long, float, float);
      int main() {
        printf("%d %d %d %d", cuInit(0), cuFuture(), cuTexRefSetMipmapLevelClamp(1, 2, 3),
               cuTensorMapEncodeIm2col(1L, 1L, 1L, 1L, 1L, 1L, 1L, 1L, 1L, 1L, 1L, 1L, 1L, 5L));
      })",
                                   {MakeDriver()});
  // LD_PRELOAD cannot take the space in the folder's name.
  const Outcome outcome =
      Execute({"env", "-C", folder_ / "", "LD_LIBRARY_PATH=/proc/self/cwd/driver", kCommand, "run",
               program});
  EXPECT_EQ(outcome.out + outcome.err, "7 8 321 513");
  EXPECT_THAT(Execute({"env", "-C", folder_ / "", "LD_LIBRARY_PATH=/proc/self/cwd/driver", kCommand,
                       "run", kCommand, "run", "--no-shim", "printenv", "LD_PRELOAD"})
                  .out,
              EndsWith("libmycudart_loader.so\n"));
}

TEST_F(Shimmed, ACallThatCouldOvertakeTheQueueTurnsItOff) {
  const std::string driver = MakeDriver();
  const auto complaint = [&](const Words& command) {
    return Execute(Words{"env", "-C", folder_ / "", "LD_LIBRARY_PATH=/proc/self/cwd/driver",
                         kCommand, "run", "--fast"} +
                   command)
        .err;
  };
  const std::string asker = MakeAsker();
  EXPECT_EQ(complaint({asker, "libcuda.so.1", "cuInit", "cuUnheardOf"}), "");
  EXPECT_THAT(complaint({asker, "libcuda.so.1", "cuFuture"}),
              HasSubstr("--fast is off, because the program looks up cuFuture, which"));
  const std::string library = Make("libuser.so", "int use() { return cuFuture(); }", {driver});
  const std::string opener =
      Make("opener", "int main(int n, char** words) { dlopen(words[1], 1); }");
  EXPECT_THAT(complaint({opener, library}), HasSubstr("libuser.so imports cuFuture, which"));
}

TEST_F(Shimmed, EachProcessGetsTheDriverThatItWouldHave) {
  MakeDriver();
  const std::string asker = MakeAsker();
  const Words ask = {asker, "libcuda.so.1", "cuMemFree_v2"};
  EXPECT_EQ(Run(ask, WithDriver()).out, "-/- ");
  EXPECT_THAT(Run(Words{"env", LibraryPath({kDryRun})} + ask, WithDriver()).out,
              testing::StartsWith("shim/"));
}

TEST_F(Shimmed, ItIsLeftOutOnRequestAlsoInsideAnotherRun) {
  MakeDriver();
  const Words ask = {MakeAsker(), "libcuda.so.1", "cuInit"};
  const Words inner = {kCommand, "run"};
  EXPECT_EQ(Run(inner + ask, WithDriver()).out, "shim/shim ");
  EXPECT_EQ(Run(Words{"--no-shim"} + ask, WithDriver()).out, "driver/driver ");
  EXPECT_EQ(Run(inner + Words{"--no-shim"} + ask, WithDriver()).out, "driver/driver ");
  EXPECT_EQ(Run(ask, WithDriver() + Words{"MYCUDART_SHIM=False\r"}).out, "driver/driver ");
  EXPECT_THAT(Run(ask, {"MYCUDART_SHIM=maybe"}).err, HasSubstr("but must be 0 or 1"));
}

TEST_F(Shimmed, ItNeverTakesAShimForTheDriver) {
  const std::string own = MYCUDART_BUILD_DIR "/lib/mycudart/shim";
  std::filesystem::copy(own, folder_ / "copy");
  const Outcome outcome = Run({kCommand, "run", kDriverOnly, kProbeImage},
                              {LibraryPath({own, folder_ / "copy", kDryRun})});
  EXPECT_EQ(outcome.out + outcome.err, "0 0\n");
}

TEST_F(Shimmed, AnotherInterposerKeepsItsPlace) {
  Make("libcounter.so", R"(
      #define _GNU_SOURCE
      #include <dlfcn.h>
      #include <stdio.h>
      int cuCtxSynchronize() {
        int (*next)() = dlsym(RTLD_NEXT, "cuCtxSynchronize");
        return printf("counted "), next();
      })");
  const Outcome outcome = Execute({kCommand, "trace", "--dry-run", kDriverOnly, kProbeImage},
                                  {LibraryPath({folder_ / ""}), "LD_PRELOAD=libcounter.so"});
  EXPECT_EQ(outcome.out, "counted 0 0\n");
  EXPECT_EQ(Lines(outcome.err).size(), 5);
  const Outcome preloaded = Execute(
      {kDriverOnly, kProbeImage}, {LibraryPath({folder_ / "", kLibraries, kDryRun}),
                                   "MYCUDART_TRACE=1", "LD_PRELOAD=libcounter.so libmycudart.so"});
  EXPECT_EQ(preloaded.out, "counted 0 0\n");
  EXPECT_EQ(Lines(preloaded.err).size(), 5);
}

TEST_F(Shimmed, APreloadedTraceHidesNothingOfANewerDriver) {
  const std::string library =
      Make("libuser.so", "int use() { return cuFuture(); }", {MakeDriver()});
  const std::string opener = Make("opener", R"(
      #include <dlfcn.h>
      int main(int n, char** words) {
        int (*use)() = dlsym(dlopen(words[1], RTLD_NOW), "use");
        return dlopen("libcuda.so.1", RTLD_NOW) && use ? use() : 1;
      })");
  const Outcome outcome =
      Execute({"env", "-C", folder_ / "", LibraryPath({kLibraries, "/proc/self/cwd/driver"}),
               "MYCUDART_TRACE=1", "LD_PRELOAD=libmycudart.so", opener, library});
  EXPECT_EQ(outcome.status, 8) << outcome.err;
}

TEST_F(Shimmed, AnInterposerThatAnswersDlsymItselfIsNotTakenForTheDriver) {
  Make("libhook.so", R"(
      #define _GNU_SOURCE
      #include <dlfcn.h>
      #include <stdio.h>
      #include <string.h>
      static void* Find(void* handle, const char* name) {
        void* (*own)(void*, const char*) = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5");
        void* volatile found = own(handle, name);
        return found;
      }
      int cuCtxSynchronize() {
        int (*next)() = Find(RTLD_NEXT, "cuCtxSynchronize");
        return printf("counted "), next();
      }
      void* dlsym(void* handle, const char* name) {
        return strcmp(name, "cuCtxSynchronize") ? Find(handle, name) : cuCtxSynchronize;
      })");
  const Outcome outcome = Run({kDriverOnly, kProbeImage},
                              {LibraryPath({folder_ / "", kDryRun}), "LD_PRELOAD=libhook.so"});
  EXPECT_EQ(outcome.out + outcome.err, "counted 0 0\n");
}

TEST_F(Shimmed, ADriverThatTheUserPreloadsIsLeftInFront) {
  MakeDriver();
  const Outcome outcome =
      Run({MakeAsker(), "libcuda.so.1", "cuInit"}, WithDriver() + Words{"LD_PRELOAD=libcuda.so.1"});
  EXPECT_EQ(outcome.out, "driver/driver ");
  EXPECT_EQ(outcome.err, "mycudart: the shim is left out, because LD_PRELOAD has libcuda.so.1\n");
}

TEST_F(Shimmed, ALibrarysRunPathLeadsToItsDriver) {
  const std::string library = Make("libuser.so", "int Use() { return cuInit(0); }",
                                   {MakeDriver(), "-Wl,--disable-new-dtags,-rpath,$ORIGIN/driver"});
  const std::string program = Make("app", "int main() { return Use(); }", {library});
  EXPECT_EQ(Run({program}, {LibraryPath({kDryRun})}).status, 7);
}

TEST_F(Shimmed, ANewerDriverIsNotLoadedIntoEveryProcess) {
  const std::string program =
      Make("app", "int main() { return cuFuture(); }", {MakeDriver(), "-Wl,-z,now"});
  const auto run = [&](const std::string& cache) {
    return Execute({"env", "-C", folder_ / "", "LD_LIBRARY_PATH=/proc/self/cwd/driver",
                    "XDG_CACHE_HOME=" + cache, kCommand, "run", "sh", "-c",
                    "grep -qc driver/libcuda /proc/$$/maps && echo mapped; \"$0\"", program});
  };
  const Outcome cached = run("/proc/self/cwd/cache");
  EXPECT_EQ(cached.status, 8);
  EXPECT_EQ(cached.out + cached.err, "");
  const Outcome without = run("/dev/null");
  EXPECT_EQ(without.status, 8);
  EXPECT_EQ(without.out + without.err, "mapped\n");
}

// As WSL 2's seems to be: its exports only jump into another library.
TEST_F(Shimmed, ItWorksBehindADriverThatOnlyForwards) {
  std::istringstream names(Execute({"nm", "-D", "--defined-only", "--format=just-symbols",
                                    std::string(kDryRun) + "/libcuda.so.1"})
                               .out);
  std::string jumps = "#include <dlfcn.h>\n";
  std::string start =
      "__attribute__((constructor)) void Start() { void* inner = dlopen(\"libcuda.so.1.1\", "
      "RTLD_NOW);";
  for (std::string name; names >> name;) {
    if (!name.starts_with("cu")) continue;
    jumps += Concat("__attribute__((visibility(\"hidden\"))) void* to_", name,
                    "; asm(\".pushsection .text; .globl ", name, "; ", name, ": jmp *to_", name,
                    "(%rip); .popsection\");");
    start += Concat("to_", name, " = dlsym(inner, \"", name, "\");");
  }
  Make("driver/libcuda.so.1", jumps + start + "}", {"-Wl,-soname,libcuda.so.1"});
  std::filesystem::copy(std::string(kDryRun) + "/libcuda.so.1", folder_ / "driver/libcuda.so.1.1");
  const Outcome traced = Execute({kCommand, "trace", kDriverOnly, kProbeImage}, WithDriver());
  EXPECT_EQ(WithoutThePointer(Lines(traced.err)), LaunchesOfDriverOnly()) << traced;
  EXPECT_THAT(Run({"--fast", MYCUDART_BUILD_DIR "/tests/batched", "loop"},
                  {LibraryPath({folder_ / "driver"}), "MYCUDART_BATCH_WAIT_US=1000"})
                  .err,
              HasSubstr("queued 999 of 1,000"));
  EXPECT_THAT(Execute({kCommand, "doctor"}, WithDriver()).out, Not(HasSubstr("only forward")));
}

TEST_F(Shimmed, ItOnlyForwardsToADriverWhoseFunctionsItCannotTellApart) {
  Make("driver/libcuda.so.1", R"(
      static int Inner() { return 0; }
      int cuInit() { return 0; }
      int cuDriverGetVersion(int* version) { return *version = 13000, 0; }
      int cuGetProcAddress_v2(const char* name, void** function) { return *function = Inner, 0; })",
       {"-Wl,-soname,libcuda.so.1"});
  const Outcome outcome = Run({Make("app", "int main() { return cuInit(0) + cuInit(0); }",
                                    {folder_ / "driver/libcuda.so.1"})},
                              WithDriver());
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, testing::MatchesRegex("mycudart: the shim only forwards[^\n]*\n"));
  EXPECT_THAT(Execute({kCommand, "doctor"}, WithDriver()).out, HasSubstr("can only forward"));
}

TEST_F(Shimmed, AThreadCanBeCancelledInItsFirstCall) {
  const std::string program = Make("app", R"(
      #include <pthread.h>
      void* Call(void* unused) {
        pthread_cancel(pthread_self());
        cuInit(0);
        pthread_testcancel();
        return 0;
      }
      int main() {
        pthread_t thread;
        void* result;
        pthread_create(&thread, 0, Call, 0);
        pthread_join(thread, &result);
        return result == PTHREAD_CANCELED ? 7 : 1;
      })",
                                   {"-pthread", std::string(kDryRun) + "/libcuda.so.1"});
  EXPECT_EQ(Run({program}, {LibraryPath({kDryRun})}).status, 7);
}

TEST_F(Shimmed, WithoutADriverAProgramGetsTheErrorThatItGotBefore) {
  if (FindInDriver("cuInit") != nullptr) GTEST_SKIP() << "This machine has a driver.";
  for (const Words& command : {Words{MakeAsker(), "libcuda.so.1"}, Words{kDriverOnly},
                               Words{MYCUDART_BUILD_DIR "/tests/traced_default"}}) {
    const Outcome alone = Execute(command);
    const Outcome run = Run(command);
    EXPECT_EQ(run.out, alone.out);
    EXPECT_EQ(run.status, alone.status);
    EXPECT_THAT(run.err, EndsWith(alone.err));
    EXPECT_THAT(alone.out + alone.err,
                testing::AnyOf(HasSubstr("libcuda.so.1"), HasSubstr("InsufficientDriver")));
  }
}

TEST_F(Shimmed, EachFormOfLaunchIsTracedOnceAlsoInAChild) {
  const Outcome outcome = Execute({kCommand, "trace", "--dry-run", "-o", folder_ / "trace", "sh",
                                   "-c", "\"$0\" \"$1\"; true", kDriverOnly, kProbeImage});
  EXPECT_THAT(outcome.err, Not(HasSubstr("CUPTI")));
  EXPECT_EQ(WithoutThePointer(Launches(Execute({kCommand, "report", folder_ / "trace"}).out)),
            LaunchesOfDriverOnly());
}

TEST_F(Shimmed, OnAGpuAProgramOfTheDriverApiIsTracedAndToldOfItsFault) {
  if (GpuArchitecture() != 90) GTEST_SKIP() << "The fixture is for sm_90.";
  const Outcome traced = Execute({kCommand, "trace", kDriverOnly, kProbeImage});
  EXPECT_EQ(traced.out, "90 0\n");
  EXPECT_EQ(WithoutThePointer(Lines(traced.err)), LaunchesOfDriverOnly());
  EXPECT_THAT(Run({kDriverOnly, kProbeImage, "fault"}).err, HasSubstr("4  probe<<<4, 1, 0,"));
}

TEST_F(Shimmed, OnAGpuADefaultBuildIsToldOfItsFault) {
  SKIP_WITHOUT_GPU();
  const Outcome outcome = Run({MYCUDART_BUILD_DIR "/tests/traced_default", "fault"});
  EXPECT_EQ(outcome.out, "cudaErrorIllegalAddress\n");
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("crash<<<2, 32, 0,"), Not(HasSubstr("plain"))));
}

TEST_F(Shimmed, OnAGpuADefaultBuildIsToldWhyItCannotLoad) {
  if (GpuArchitecture() != 90) GTEST_SKIP() << "It needs a GPU that is not sm_80.";
  ASSERT_TRUE(Nvcc({"-gencode=arch=compute_80,code=sm_80", Source("samples/vector_add.cu"), "-o",
                    folder_ / "app"}));
  const Outcome outcome = Run({folder_ / "app"});
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("cannot load "), HasSubstr("cubin sm_80: runs only on"),
                                 HasSubstr("code=sm_90")));
  std::cout << outcome.err;
}

}  // namespace
}  // namespace mycudart::test
