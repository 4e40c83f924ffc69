// What `debug` and `profile` say inside frameworks: on a stand-in for PyTorch, and on the real one.
#include "programs/profile.h"

namespace mycudart::test {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::EndsWith;
using testing::StartsWith;

// Each as "bytes holder".
Words HoldersOf(const nlohmann::json& rows) {
  Words holders;
  for (const auto& row : rows)
    holders.push_back(
        Concat(row["bytes"].get<uint64_t>() >> 20, " ", row["holder"].get<std::string>()));
  return holders;
}

TEST(StandInTorch, MemoryIsChargedToTheLinesThatMadeTheTensors) {
  const InFolder there;
  const auto build = [&](const char* macro, const std::string& name, const std::string& needs) {
    return Succeeds({"c++", "-shared", "-fPIC", macro, TestSource("standin_torch.cc"), "-I",
                     std::filesystem::path(MYCUDART_NVCC).parent_path() / "../include", "-o",
                     there.folder / name, "-Wl,--no-as-needed", needs});
  };
  ASSERT_TRUE(build("-DC10", "libc10.so", std::string(kDryRun) + "/libcuda.so.1"));
  ASSERT_TRUE(build("-DC10_CUDA", "libc10_cuda.so", there.folder / "libc10.so"));
  ASSERT_TRUE(build("-DTORCH", "libtorch_cpu.so", there.folder / "libc10_cuda.so"));
  const auto run = [&](const Words& words) {
    return there.RunThere(
        Words{kCommand} + words + Words{"python3", TestSource("standin_torch.py")},
        {LibraryPath({kDryRun})});
  };
  const auto held = [](const char* size, const char* mark, const std::string& rest = "") {
    return AllOf(StartsWith(size), EndsWith(Marked(mark, "standin_torch.py") + rest));
  };
  // The thread that works for nobody gets no line of another's.
  const auto holders =
      testing::ElementsAre("39 unused in PyTorch's cache", held("16 ", "leak"),
                           AllOf(StartsWith("5 "), Not(HasSubstr(".py"))),
                           held("3 ", "backward", ", in GatherBackward0"), held("1 ", "bystander"));

  const Outcome debug = run({"debug", "--json", "-o", "report"});
  EXPECT_EQ(debug.out, "16\n") << "PyTorch's own profiler must still hear of each";
  const auto shortage = nlohmann::json::parse(ReadFile(there.folder / "report"))["reports"][0];
  EXPECT_THAT(shortage["called_from"], EndsWith(Marked("too much", "standin_torch.py")));
  EXPECT_THAT(HoldersOf(shortage["memory"]), holders);
  EXPECT_THAT(HoldersOf(JsonOf(run({"profile", "--json"}))["memory"]["at_peak"]), holders);
  EXPECT_THAT(HoldersOf(JsonOf(run({"profile", "--json", "--from", "600"}))["memory"]["at_peak"]),
              testing::ElementsAre("64 PyTorch's cache"));
}

class ReportOfPyTorch : public InFolder, public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_GPU();
    const char* check =
        "import importlib.util as u; assert all(map(u.find_spec, "
        "['accelerate', 'cupy', 'transformers', 'triton']))";
    if (!Succeeds({"python3", "-c", check}))
      GTEST_SKIP() << "It needs PyTorch, transformers, accelerate, Triton and CuPy.";
  }

  Outcome Run(const Words& words, const char* scenario) const {
    Outcome outcome = RunThere(Words{kCommand} + words +
                               Words{"python3", TestSource("framework_reports.py"), scenario});
    std::cout << "status " << outcome.status << "\n"
              << (words[0] == "profile"
                      ? RunThere({kCommand, "report", "--all", "profile.trace"}).out
                      : outcome.err.substr(
                            std::min(outcome.err.find("mycudart: "), outcome.err.size())));
    return outcome;
  }
  nlohmann::json Summary(const char* scenario) const {
    return JsonOf(Run({"profile", "--json"}, scenario));
  }

  static std::string Line(const char* mark) { return Marked(mark, "framework_reports.py"); }
  static auto Is(const std::string& kind, const char* mark) {
    return AllOf(StartsWith(kind + " "), EndsWith(Line(mark)));
  }
};

TEST_F(ReportOfPyTorch, UnderATrainerAFaultHasTheFramesDownToTheLoss) {
  EXPECT_THAT(Run({"debug"}, "bad_token").err,
              AllOf(HasSubstr(Line("train")), HasSubstr("cross_entropy at torch/nn/functional.py"),
                    HasSubstr("ForCausalLMLoss at transformers/")));
}

TEST_F(ReportOfPyTorch, ABackwardKernelNamesItsNodeAndTheLineOfBackward) {
  EXPECT_THAT(
      Run({"debug"}, "backward_fault").err,
      AllOf(HasSubstr("Assertion `"), HasSubstr("GatherBackward0"), HasSubstr(Line("backward"))));
  EXPECT_THAT(Run({"run"}, "backward_fault").err,
              AllOf(HasSubstr("scatter_gather"), Not(HasSubstr("[argument"))));
}

TEST_F(ReportOfPyTorch, ACompiledKernelHasTheLineThatCallsTheFunction) {
  EXPECT_THAT(Run({"debug"}, "compiled_fault").err,
              ContainsRegex("launched from [^\n]*" + Line("compiled")));
}

TEST_F(ReportOfPyTorch, ALeakUnderAMemoryFractionIsChargedToItsLine) {
  EXPECT_THAT(Run({"debug"}, "leak").err,
              ContainsRegex("allocations:\n +[0-9.]+ [MG]iB  [^\n]*" + Line("leak")));
  EXPECT_THAT(Summary("leak")["memory"]["at_peak"][0]["line"], EndsWith(Line("leak")));
}

TEST_F(ReportOfPyTorch, APoolThatCannotBeSeenIntoBlamesNoLine) {
  const auto largest = Summary("pool")["memory"]["at_peak"][0];
  EXPECT_EQ(largest["holder"], "CuPy's pool");
  EXPECT_EQ(largest["line"], nullptr);
}

TEST_F(ReportOfPyTorch, AStarvedTrainerIsWaitingForItsDataLoader) {
  EXPECT_THAT(FindingsOf(Summary("slow_data")), Contains(Is("data-loading", "train")));
}

TEST_F(ReportOfPyTorch, LibrariesThatTunePlanOrCompileAgainAreNamed) {
  EXPECT_THAT(FindingsOf(Summary("again")),
              AllOf(Contains(Is("tuning", "cudnn")), Contains(Is("planning", "cufft")),
                    Contains(Is("tuning", "triton")), Contains(Is("compiling", "recompile"))));
}

TEST_F(ReportOfPyTorch, AWaitThatAnOperationMakesItselfIsNotBlamedOnItemAlone) {
  std::map<std::string, std::string> words;
  for (const auto& finding : Summary("waits")["findings"].get<std::vector<nlohmann::json>>()) {
    const std::string line = finding["line"];
    if (finding["kind"] == "synchronisation")
      words[line.substr(line.rfind('/') + 1)] = finding.dump();
  }
  EXPECT_THAT(words[Line("nonzero")], AllOf(HasSubstr("aten::nonzero"), Not(HasSubstr("(item"))));
  EXPECT_THAT(words[Line("item")], HasSubstr("(item"));
}

}  // namespace
}  // namespace mycudart::test
