// mycudart trace and mycudart report.
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <regex>

#include "programs/toolchain.h"

namespace mycudart::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::EndsWith;
using testing::StartsWith;

// Built with the tests, for our runtime and with nvcc's defaults.
constexpr const char* kOurs = MYCUDART_BUILD_DIR "/tests/traced_ours";
constexpr const char* kDefault = MYCUDART_BUILD_DIR "/tests/traced_default";

// A library that could call the driver, so that a trace needs the shim.
constexpr const char* kBypass =
    "LD_PRELOAD=" MYCUDART_BUILD_DIR "/lib/libmycudart.so " MYCUDART_NVIDIA_RUNTIME;

// What "traced arguments" does. `from` is the rest of each line that says where the code came from.
Words ExpectedLines(const std::string& from, const std::string& graph_from = "") {
  const std::string counting = "{00 01 02 03 04 05 06 07 08 09 0a 0b 0c 0d 0e 0f ... ";
  const std::string zeros = "{00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 ... ";
  return {
      "mixed<<<4, 256, 0, stream 0>>>(const float* #1+512, char -7, Blob<320> " + counting +
          "320 bytes}, double 0.1, bool true, long long -5000000000)" + from,
      "mixed<<<(2, 3, 1), 1, 64, stream 1>>>(const float* #2 (freed), char 0, Blob<320> " + zeros +
          "320 bytes}, double 0, bool false, long long 0)" + from,
      "huge<<<1, 1, 0, stream 0>>>(Blob<5000> " + counting + "5000 bytes}, unsigned short 65535)" +
          from,
      "plain<<<1, 1, 0, stream 0>>>({02 01 00 00})" + from,
      "plain<<<1, 0, 0, stream 0>>>({00 00 00 00})" + from + "  [failed: cudaErrorInvalidValue]",
      "step<<<1, 1, 0, stream 1>>>(int 1, int 2)" + from + "  [captured into a graph]",
      "graph launch: graph 1 on stream 1, device 0" + graph_from};
}

std::string AllBytes(int count) {
  std::ostringstream text;
  for (int i = 0; i < count; ++i)
    text << (i == 0 ? "{" : " ") << std::hex << std::setfill('0') << std::setw(2) << i % 256;
  return text.str() + "}";
}

class Tracing : public testing::Test {
 protected:
  static Outcome Trace(const Words& words) { return Execute(Words{kCommand, "trace"} + words); }
  static Outcome DryRun(const Words& words) { return Trace(Words{"--dry-run"} + words); }
  Outcome Report(const Words& options = {}) const {
    return Execute(Words{kCommand, "report", file_} + options);
  }

  TemporaryFolder folder_;
  std::string file_ = folder_ / "run.trace";
};

TEST_F(Tracing, PrintsEachLaunchWithItsArguments) {
  const Outcome outcome = DryRun({kOurs});
  EXPECT_EQ(Lines(outcome.err), ExpectedLines("  PTX compute_75 on device 0"));
  EXPECT_EQ(outcome.out, "cudaSuccess\n");
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("no kernel will run"), Not(HasSubstr("will go unseen"))));
}

TEST_F(Tracing, MissesTheShimOnlyIfSomethingCouldBypassOurRuntime) {
  EXPECT_THAT(Execute({kCommand, "trace", "--no-shim", "--dry-run", kOurs}, {kBypass}).err,
              HasSubstr("will go unseen"));
  EXPECT_THAT(Execute({kCommand, "trace", "--dry-run", kOurs}, {kBypass}).err,
              Not(HasSubstr("unseen")));
}

TEST_F(Tracing, WorksFromTheEnvironmentAsPeopleTypeIt) {
  const Words environment =
      OnDryRun() + Words{"MYCUDART_DRYRUN_LOG=0", "LD_PRELOAD=libmycudart.so"};
  EXPECT_EQ(Lines(Execute({kOurs}, environment + Words{"MYCUDART_TRACE=1\r"}).err),
            ExpectedLines("  PTX compute_75 on device 0"));
  EXPECT_EQ(WithoutRefusals(Execute({kOurs}, environment + Words{"MYCUDART_TRACE=Off"}).err), "");
  EXPECT_THAT(Execute({kOurs}, environment + Words{"MYCUDART_TRACE=Calls, cals"}).err,
              AllOf(HasSubstr("cudaMalloc("), HasSubstr("MYCUDART_TRACE has \"cals\"")));
  Execute({kOurs}, environment + Words{"MYCUDART_TRACE=1", "MYCUDART_TRACE_OUTPUT=" + file_});
  EXPECT_EQ(Lines(Report().out), ExpectedLines("  PTX compute_75 on device 0"));
}

TEST_F(Tracing, ShowsWholeStructsAndOnlyTheKernelsAskedFor) {
  EXPECT_THAT(Lines(DryRun({"--full", "--kernel", "HUGE", kOurs}).err),
              ElementsAre(HasSubstr(AllBytes(5000))));
  EXPECT_THAT(DryRun({"--kernel", "absent", kOurs}).err,
              HasSubstr("no launch was seen with \"absent\""));
}

TEST_F(Tracing, ShowsCallsWithArgumentsResultsAndTimes) {
  const std::string trace = DryRun({"--calls", kOurs}).err;
  EXPECT_THAT(trace, ContainsRegex(
                         "cudaMalloc\\(0x[0-9a-f]+, 4096\\) = cudaSuccess, #2  [0-9.]+[num]?s\n"));
  EXPECT_THAT(trace, AllOf(HasSubstr("cudaFree(#2) = cudaSuccess"),
                           HasSubstr("cudaStreamCreate(&stream 1) = cudaSuccess"),
                           HasSubstr("cudaGetLastError() = cudaErrorInvalidValue")));
}

TEST_F(Tracing, ExplainsEachStepInOrder) {
  EXPECT_THAT(
      Lines(Trace({"--explain", "--dry-run=SM_86", MYCUDART_BUILD_DIR "/samples/vector_add"}).err),
      ElementsAre(StartsWith("| __cudaRegisterFatBinary"), StartsWith("| __cudaRegisterFunction"),
                  HasSubstr("<<<4, 256, 0>>> goes on"), StartsWith("| __cudaGetKernel"),
                  StartsWith("| __cudaPop"), StartsWith("| __cudaLaunchKernel"),
                  StartsWith("| first use on sm_86"),
                  EndsWith("cubin sm_75 runs only on sm_75 to sm_79"),
                  EndsWith("PTX compute_75 is chosen"), StartsWith("| zstd unpacks"),
                  AllOf(StartsWith("| cuModuleLoadDataEx"), HasSubstr("JIT")),
                  StartsWith("| cuModuleGetFunction"), StartsWith("| cuLaunchKernelEx"),
                  "vector_add<<<4, 256, 0, stream 0>>>(const float* #1, const float* #2, float* "
                  "#3, int 1024)  PTX compute_75 on device 0"));
  EXPECT_THAT(DryRun({"--explain", MYCUDART_BUILD_DIR "/samples/variables"}).err,
              AllOf(HasSubstr("a library, which spans contexts, because it has variables"),
                    HasSubstr("| cuLibraryGetKernel")));
}

TEST_F(Tracing, GivesTheCommandThatRelinksAStaticProgram) {
  const std::string program = folder_ / "it's";
  std::filesystem::copy_file(kDefault, program);
  const Outcome outcome = DryRun({program});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("mycudart nvcc -o '/"), HasSubstr("/it'\\''s' SOURCES")));
}

TEST_F(Tracing, FindsTheRecorderFromTheStaticRuntime) {
  ASSERT_TRUE(Nvcc(Words{Source("samples/vector_add.cu"), "-o", folder_ / "app"} + LinkStatic()));
  EXPECT_THAT(Lines(DryRun({folder_ / "app"}).err), ElementsAre(StartsWith("vector_add<<<")));
}

TEST_F(Tracing, IsNeverEmptyInSilence) {
  EXPECT_THAT(Trace({"true"}).err, HasSubstr("no launch was seen"));
  EXPECT_THAT(Trace({"--no-shim", "--keep-runtime", "true"}).err,
              HasSubstr("no launch will be seen"));
  Trace({"-o", file_, "true"});
  EXPECT_THAT(Report().err, HasSubstr("holds no launches"));
}

TEST_F(Tracing, RecordsThreadsAndChildProcesses) {
  const Outcome outcome =
      DryRun({"-o", file_, "sh", "-c", "cd / && \"$0\" family && \"$0\" steps 5", kOurs});
  EXPECT_THAT(Lines(outcome.err), testing::IsEmpty());
  const std::string lines = Report().out;
  EXPECT_EQ(Launches(lines).size(), 20005);
  EXPECT_EQ(Lines(lines, "(int 4, int 1999)").size(), 2);
  EXPECT_THAT(Report({"--summary"}).out,
              ContainsRegex(" 20005 +[0-9.]+ms +[0-9.]+[nu]s +[0-9.]+[num]s  step\n"));

  ASSERT_EQ(Report({"--perfetto", folder_ / "out.json"}).status, 0);
  const auto events = nlohmann::json::parse(ReadFile(folder_ / "out.json"))["traceEvents"];
  const auto count = [&](const char* phase, const char* name) {
    return std::ranges::count_if(
        events, [=](const auto& e) { return e["ph"] == phase && e["name"] == name; });
  };
  EXPECT_EQ(count("X", "step"), 20005);
  EXPECT_EQ(count("M", "process_name"), 3);
  EXPECT_EQ(count("M", "thread_name"), 11 + 3);  // Threads, and a stream in each process.
}

TEST_F(Tracing, KeepsEveryLaunchThatReturnedBeforeAKill) {
  EXPECT_EQ(DryRun({"-o", file_, kOurs, "killed", "12345"}).status, 128 + SIGKILL);
  const Words lines = Lines(Report().out);
  ASSERT_EQ(lines.size(), 12345);
  EXPECT_THAT(lines.back(), HasSubstr("int 12344)"));
}

TEST_F(Tracing, StopsWithOneMessageWhenThereIsNoRoom) {
  const Outcome outcome = Execute(
      {"prlimit", "--fsize=65536", kCommand, "trace", "--dry-run", "-o", file_, kOurs, "family"});
  EXPECT_EQ(outcome.out, "cudaSuccess\ncudaSuccess\n");
  EXPECT_NE(outcome.err.find("the recording stops here"), std::string::npos);
  EXPECT_EQ(outcome.err.find("the recording stops here"),
            outcome.err.rfind("the recording stops here"));
  const Outcome report = Report();
  EXPECT_GT(Lines(report.out).size(), 100);
  EXPECT_THAT(report.err, HasSubstr("ends before the program did: File too large"));
}

TEST_F(Tracing, UsesTheRoomThatThereIsWhenItsHelperFindsNoMore) {
  const Outcome outcome = Execute({"prlimit", "--fsize=3200000", kCommand, "trace", "--dry-run",
                                   "-o", file_, kOurs, "steps", "200000"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("the recording stops here"));
  const std::vector<std::string> lines = Lines(Report().out);
  ASSERT_GT(lines.size(), 85000);  // At 35 bytes each, that is all of the room.
  EXPECT_THAT(lines.back(), HasSubstr("int " + std::to_string(lines.size() - 1) + ")"));
}

TEST_F(Tracing, RefusesAPlaceThatCannotBeRecordedTo) {
  EXPECT_THAT(Trace({"-o", folder_ / "no/file", "true"}).err,
              HasSubstr("No such file or directory"));
  EXPECT_THAT(Trace({"-o", "/dev/null", "true"}).err, HasSubstr("not a regular file"));
}

TEST_F(Tracing, TheReportNamesWhatIsWrongWithAFile) {
  DryRun({"-o", file_, kOurs});
  const std::string good = ReadFile(file_);
  const auto complaint = [&](const std::string& bytes) {
    std::ofstream(file_, std::ios::binary) << bytes;
    const Outcome outcome = Report();
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1);
    return outcome.err;
  };
  EXPECT_THAT(complaint(good.substr(0, 10)), HasSubstr("is cut off"));
  EXPECT_THAT(complaint(std::string(good).replace(8, 1, "\3")), HasSubstr("version 3"));
  EXPECT_THAT(complaint("hello"), HasSubstr("is not a mycudart recording"));
  EXPECT_THAT(complaint(std::string(good).replace(4096, 1, "x")), HasSubstr("is damaged"));
}

// Commit 9848b9c made the recording on a GPU, and printed the text.
TEST_F(Tracing, ARecordingOfVersion1OpensWhole) {
  file_ = Source("tests/recordings/version1.trace");
  const Outcome outcome = Report();
  EXPECT_EQ(outcome.out, ReadFile(Source("tests/recordings/version1.txt")));
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(Report({"--summary"}).out, HasSubstr("mixed"));
}

TEST_F(Tracing, NamesFromARecordingStayText) {
  DryRun({"-o", file_, kOurs});
  const std::string bytes =
      std::regex_replace(ReadFile(file_), std::regex("plain"), "\x1b\"\xff[J");
  std::ofstream(file_, std::ios::binary) << bytes;
  EXPECT_THAT(Report().out + Report({"--summary"}).out,
              AllOf(HasSubstr("\\x1b\""), Not(HasSubstr("\x1b"))));
  EXPECT_TRUE(nlohmann::json::accept(Report({"--perfetto", "-"}).out));
}

TEST_F(Tracing, OnAGpuOurRuntimesLaunchesAppearOnce) {
  SKIP_WITHOUT_GPU();
  for (const Words& environment : {Words{}, Words{kBypass}, Words{"MYCUDART_SHIM=0"}}) {
    const Outcome outcome = Execute({kCommand, "trace", kOurs}, environment);
    EXPECT_EQ(Lines(outcome.err), ExpectedLines("  PTX compute_75 on device 0"));
    EXPECT_THAT(WithoutRefusals(outcome.err), Not(HasSubstr("mycudart:")));
  }
}

TEST_F(Tracing, OnAGpuADefaultBuildIsSeenInBothForms) {
  SKIP_WITHOUT_GPU();
  const std::string via = "  [via the driver]";
  const Words expected =
      ExpectedLines("  sm_" + std::to_string(GpuArchitecture()) + " on device 0" + via, via);
  EXPECT_EQ(Lines(Trace({kDefault}).err), expected);
  EXPECT_EQ(
      Lines(Execute({kDefault}, OnGpu() + Words{"MYCUDART_TRACE=1", "LD_PRELOAD=libmycudart.so"})
                .err),
      expected);
  EXPECT_THAT(Lines(Trace({"--full", kDefault}).err, "huge"),
              ElementsAre(HasSubstr(AllBytes(5000))));
  EXPECT_THAT(Trace({"--no-shim", kDefault}).err,
              AllOf(HasSubstr("will go unseen"), HasSubstr("no launch was seen")));
}

// The GPU's times are CUPTI's own count of the kernels that ran.
TEST_F(Tracing, OnAGpuEachLaunchIsTimedOnce) {
  SKIP_WITHOUT_GPU();
  if (!HasCupti()) GTEST_SKIP() << "It needs CUPTI.";
  for (const char* program : {kOurs, kDefault}) {
    EXPECT_EQ(Trace({"-o", file_, "--gpu-time", program, "family"}).err, "");
    EXPECT_EQ(Lines(Report().out, "step<<<").size(), 20000) << program;
    EXPECT_EQ(Lines(Report().out, "step ran for").size(), 20000) << program;
    Trace({"-o", file_, "--gpu-time", program});
    EXPECT_THAT(Lines(Report().out, "mixed ran for"),
                testing::UnorderedElementsAre(EndsWith("stream 0"), EndsWith("stream 1")));
    std::cout << Report({"--summary"}).out;
  }
}

// With blocking launches a call outlasts its kernel, so a launch shown at its end would come after.
TEST_F(Tracing, OnAGpuALaunchBeginsBeforeItsKernel) {
  SKIP_WITHOUT_GPU();
  if (!HasCupti()) GTEST_SKIP() << "It needs CUPTI.";
  for (const char* program : {kOurs, kDefault}) {
    Execute({kCommand, "trace", "-o", file_, "--gpu-time", program, "steps", "1"},
            {"CUDA_LAUNCH_BLOCKING=1"});
    const auto file = nlohmann::json::parse(Report({"--perfetto", "-"}).out);
    std::vector<double> starts;  // Of the launch, and then of the kernel.
    for (const auto& event : file["traceEvents"]) {
      if (event["ph"] == "X" && event["name"] == "step") starts.push_back(event["ts"]);
    }
    ASSERT_EQ(starts.size(), 2) << program;
    EXPECT_LT(starts[0], starts[1]) << program;
  }
}

TEST(Fault, OnAGpuTheSuspectsOrTheCulpritAreNamed) {
  SKIP_WITHOUT_GPU();
  const Outcome outcome = Execute({kOurs, "fault"});
  EXPECT_EQ(outcome.out, "cudaErrorIllegalAddress\n");
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("suspects"), HasSubstr("crash<<<2, 32, 0, stream 0>>>(int* null)"),
                    HasSubstr("step<"), Not(HasSubstr("plain"))));
  EXPECT_THAT(
      Execute({kOurs, "fault"}, {"CUDA_LAUNCH_BLOCKING=1"}).err,
      AllOf(HasSubstr("This launch caused it:\n        1  crash<"), Not(HasSubstr("step<"))));
  std::cout << outcome.err;
}

}  // namespace
}  // namespace mycudart::test
