// mycudart debug --cpu
#include <nlohmann/json.hpp>
#include <regex>

#include "base/text.h"
#include "programs/cpu.h"

namespace mycudart::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;

constexpr const char* kPlanted = MYCUDART_BUILD_DIR "/tests/planted";
constexpr const char* kNothingFound = "mycudart: the checks found nothing\n";

class CpuChecks : public CpuDevice {
 protected:
  Outcome Check(const Words& words) const {
    return Command(Words{"debug", "--cpu", "--json", "-o", folder_ / "found.json"} + words);
  }
  nlohmann::json Findings() const {
    return nlohmann::json::parse(ReadFile(folder_ / "found.json"))["reports"];
  }
};

struct Mistake {
  std::string name, kind, line;
};

std::vector<Mistake> PlantedMistakes() {
  std::vector<Mistake> mistakes;
  std::istringstream source(ReadFile(TestSource("cpu/planted.cu")));
  const std::regex comment("  // ([a-z_, ]+): ([a-z ]+)$");
  int number = 0;
  for (std::string line; std::getline(source, line);) {
    ++number;
    std::smatch parts;
    if (!std::regex_search(line, parts, comment)) continue;
    const std::string all = parts[1];
    for (std::string_view names = all; !names.empty();)
      mistakes.push_back(
          {std::string(TakeUntil(names, ',')), parts[2], Concat("planted.cu:", number, "\"")});
  }
  return mistakes;
}

TEST_F(CpuChecks, NameEachPlantedMistakeByItsLineAndLeaveItsTwinAlone) {
  const std::vector<Mistake> mistakes = PlantedMistakes();
  EXPECT_EQ(mistakes.size(), 42);
  for (const auto& [name, kind, line] : mistakes) {
    SCOPED_TRACE(name);
    const Words patience = name == "lock_kept" ? Words{"--hang-after", "200ms"} : Words{};
    const Outcome faulty = Check(patience + Words{"--nan", kPlanted, name});
    EXPECT_EQ(faulty.status, 1);
    const nlohmann::json findings = Findings();
    ASSERT_EQ(findings.size(), 1) << faulty.err;
    EXPECT_EQ(findings[0]["kind"], kind);
    EXPECT_THAT(findings[0].dump(), HasSubstr(line));
    EXPECT_NE(findings[0]["remedy"], "");

    const Outcome mended = Check({"--nan", kPlanted, name, "mended"});
    EXPECT_EQ(mended.status, 0);
    EXPECT_EQ(mended.err, kNothingFound);
  }
}

TEST_F(CpuChecks, LeaveAloneWhatOnlyLooksLikeAMistake) {
  EXPECT_EQ(Check({kPlanted, "harmless"}).err, kNothingFound);
  EXPECT_EQ(Check({kPlanted, "zero_over_zero"}).err, kNothingFound);
  for (const char* sample : {"vector_add", "streams", "variables"})
    EXPECT_EQ(Check({Concat(MYCUDART_BUILD_DIR "/samples/", sample)}).err, kNothingFound) << sample;
}

TEST_F(CpuChecks, NameBothAccessesTheirLaunchesAndTheAllocation) {
  Check({kPlanted, "early_copy"});
  nlohmann::json race = Findings()[0];
  if (race["access"]["by"] == "copy") std::swap(race["access"], race["other_access"]);
  EXPECT_EQ(race["what"], "nothing orders two accesses by different streams");
  EXPECT_EQ(race["access"]["kernel"], "Produce");
  EXPECT_EQ(race["access"]["deed"], "written");
  EXPECT_EQ(race["access"]["launch"], 1);
  EXPECT_EQ(race["other_access"]["by"], "copy");
  EXPECT_THAT(race["other_access"]["launched_from"],
              ContainsRegex("^main at .*planted.cu:[0-9]+$"));
  EXPECT_THAT(race["memory"]["allocated_in"], ContainsRegex("Buffer at .*planted.cu:[0-9]+$"));

  EXPECT_THAT(Check({kPlanted, "no_bounds_check"}).err,
              AllOf(HasSubstr("by thread (58, 0, 0) of block (3, 0, 0) of NoBoundsCheck"),
                    HasSubstr("offset 1,000 of device memory, which has 1,000 bytes")));
  EXPECT_THAT(Check({kPlanted, "into_next_array"}).err,
              HasSubstr("offset 128 of the shared array first, which has 128 bytes"));
  EXPECT_THAT(Check({kPlanted, "after_free"}).err,
              HasSubstr("and freed in Buffer<int>::~Buffer at"));
  EXPECT_THAT(Check({kPlanted, "never_freed"}).err,
              HasSubstr("2 KiB of device memory in 2 allocations"));
}

TEST_F(CpuChecks, ReportAPlaceOnceForAllProcessesAndKeepAFailingStatus) {
  const Outcome outcome =
      Check({"sh", "-c", "\"$0\" no_barrier; \"$0\" no_barrier; exit 7", kPlanted});
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(Findings().size(), 1);
  EXPECT_EQ(outcome.out, "");
}

TEST_F(CpuChecks, SayWhichOptionsDoNotGoTogether) {
  EXPECT_THAT(Command({"debug", "--nan", kPlanted}).err, HasSubstr("--cpu"));
  EXPECT_THAT(Command({"debug", "--cpu", "--fast", kPlanted}).err, HasSubstr("excludes"));
}

// On any device, and so without --cpu.
TEST_F(CpuChecks, DebugNamesAKernelThatEscapesACapture) {
  const auto said = [&](const Words& words) { return Command(words, {"MYCUDART_CPU=1"}).err; };
  const std::string err = said({"debug", kPlanted, "escaped_capture"});
  EXPECT_THAT(err, HasSubstr("Consume went to stream 0 while its thread was capturing stream 3."));
  EXPECT_EQ(std::ranges::count(err, '\n'), 1);
  EXPECT_EQ(said({"debug", kPlanted, "escaped_capture", "mended"}), "");
  EXPECT_EQ(said({"run", kPlanted, "escaped_capture"}), "");
}

}  // namespace
}  // namespace mycudart::test
