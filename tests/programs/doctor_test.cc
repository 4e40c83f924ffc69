// mycudart doctor, on the dry-run driver.
#include <fstream>

#include "base/settings.h"
#include "programs/toolchain.h"

namespace mycudart::test {
namespace {

using testing::ContainsRegex;

Outcome Doctor(const Words& settings, const std::string& driver_folder = kDryRun) {
  return Execute({kCommand, "doctor"}, Words{LibraryPath({driver_folder})} + settings);
}

TEST(DoctorCommand, SaysIfTheJitCacheCannotBeWritten) {
  const TemporaryFolder folder;
  std::ofstream(folder / "file") << "text";
  EXPECT_THAT(Doctor({"CUDA_CACHE_PATH=" + folder / "file/cache"}).out,
              HasSubstr("cannot be written"));
  EXPECT_THAT(Doctor({"CUDA_CACHE_PATH=" + folder / "new/cache"}).out,
              Not(HasSubstr("cannot be written")));
}

TEST(DoctorCommand, ReportsEachGpuAndWhatFitsIt) {
  const Outcome outcome = Doctor({"MYCUDART_DRYRUN_GPUS=86,120"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out,
              AllOf(HasSubstr("dry-run/libcuda.so.1 supports CUDA 13."),
                    HasSubstr("GPU 0 is Dry-run GPU, sm_86, 16384 MiB"),
                    HasSubstr("GPU 1 runs code built with -gencode arch=compute_120,code=sm_120"),
                    HasSubstr("GPU 1 can run PTX"), ContainsRegex("libcupti.so|without CUPTI"),
                    Not(HasSubstr("is missing")), Not(HasSubstr("\x1b"))));
}

TEST(DoctorCommand, FailsOnAnOldDriver) {
  const Outcome outcome = Doctor({"MYCUDART_DRYRUN_VERSION=12040"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, ContainsRegex("FAIL .* only CUDA 12.4. .* 580 or newer"));
}

TEST(DoctorCommand, FailsWithoutADriverOrOnTheStub) {
  const TemporaryFolder folder;
  std::ofstream(folder / "libcuda.so.1") << "not a library";
  EXPECT_THAT(Doctor({}, folder / "").out, HasSubstr("FAIL  no NVIDIA driver was found"));

  std::ofstream(folder / "stub.c")
      << "int cuDriverGetVersion(int* v) { return " << CUDA_ERROR_STUB_LIBRARY << "; }";
  ASSERT_TRUE(Succeeds({"cc", "-shared", folder / "stub.c", "-o", folder / "libcuda.so.1"}));
  const Outcome outcome = Doctor({}, folder / "");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("the toolkit's stub"));
}

TEST(DoctorCommand, NamesADriverThatHidesTheRightOneAsRunDoes) {
  const TemporaryFolder folder;
  std::ofstream(folder / "old.c") << R"(
      #include <string.h>
      int cuInit(unsigned flags) { return 803; }
      int cuDriverGetVersion(int* version) { return *version = 99000, 0; }
      int cuGetProcAddress_v2(const char* name, void** function) {
        return *function = strcmp(name, "cuInit") == 0 ? (void*)cuInit : 0, 0;
      })";
  ASSERT_TRUE(Succeeds({"cc", "-shared", "-fPIC", "-Wl,-Bsymbolic", folder / "old.c", "-o",
                        folder / "libcuda.so.580.1"}));
  std::filesystem::create_symlink("libcuda.so.580.1", folder / "libcuda.so.1");
  const Words path = {LibraryPath({folder / "", kDryRun})};
  const auto names_both =
      AllOf(HasSubstr(folder / "libcuda.so.580.1 does not match the kernel's module"),
            HasSubstr(std::string("It hides ") + kDryRun + "/libcuda.so.1"));
  EXPECT_THAT(Execute({kCommand, "doctor"}, path).out, names_both);
  const std::string said =
      Execute({kCommand, "run", MYCUDART_BUILD_DIR "/tests/faults_ours", "none"}, path).err;
  EXPECT_THAT(said, names_both);
  EXPECT_EQ(std::ranges::count(said, '\n'), 1) << said;

  // A second copy of the same version would do no better.
  std::filesystem::create_directory(folder / "same");
  std::filesystem::copy(folder / "libcuda.so.580.1", folder / "same");
  std::filesystem::create_symlink("libcuda.so.580.1", folder / "same/libcuda.so.1");
  EXPECT_THAT(Execute({kCommand, "doctor"}, {LibraryPath({folder / "", folder / "same"})}).out,
              AllOf(HasSubstr("does not match"), Not(HasSubstr(folder / "same"))));
}

TEST(DoctorCommand, FailsOnlyIfNoGpuIsUsable) {
  EXPECT_EQ(Doctor({"MYCUDART_DRYRUN_GPUS="}).status, 1);
  EXPECT_EQ(Doctor({"MYCUDART_DRYRUN_GPUS=70"}).status, 1);
  const Outcome outcome = Doctor({"MYCUDART_DRYRUN_GPUS=70,90"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("GPU 0 cannot be used: CUDA 13 needs sm_75"));
}

TEST(DoctorCommand, TellsWhatVariablesChange) {
  const Outcome outcome =
      Doctor({"CUDA_DISABLE_PTX_JIT=1", "CUDA_LAUNCH_BLOCKING=0", "CUDA_X=\x1b"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(
      outcome.out,
      AllOf(HasSubstr("note  CUDA_DISABLE_PTX_JIT=1: "), HasSubstr("GPU 0 can run only cubins"),
            HasSubstr("ok    CUDA_LAUNCH_BLOCKING=0\n"), HasSubstr("CUDA_X=\\x1b\n")));
}

TEST(DoctorCommand, KnowsEachOfOurSettingsAsTheManualDoes) {
  const std::string manual = ReadFile(Source("docs/settings.md"));
  for (const Setting* setting : settings::kAll)
    EXPECT_THAT(manual, HasSubstr(Concat("| `", setting->name, "` |")));
  EXPECT_THAT(Doctor({"MYCUDART_BATCH=1", "MYCUDART_BACH=1"}).out,
              AllOf(HasSubstr(settings::kBatch.purpose),
                    HasSubstr("MYCUDART_BACH=1: mycudart has no such setting")));
}

TEST(DoctorCommand, MissesLibrariesThatWereNotInstalled) {
  const TemporaryFolder folder;
  std::filesystem::create_directory(folder / "bin");
  std::filesystem::copy(kCommand, folder / "bin/mycudart");
  std::ofstream(folder / "libcupti.so.13") << "not a library";
  const Outcome outcome =
      Execute({folder / "bin/mycudart", "doctor"}, {LibraryPath({folder / "", kDryRun})});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("libmycudart.so.13 is missing"),
                                 HasSubstr("libmycudart_trace.so is missing")));
}

}  // namespace
}  // namespace mycudart::test
