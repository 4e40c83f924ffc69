#include <alloca.h>
#include <gmock/gmock.h>

#include "symbols/python_stack.h"
#include "symbols/site_reader.h"

namespace mycudart::symbols {
namespace {

constinit uint32_t sites_kept = 0;

[[gnu::noinline]] uint32_t ReadBelowPadding(SiteReader& reader, size_t bytes) {
  volatile char* padding = static_cast<char*>(alloca(bytes + 1));
  *padding = 0;
  return reader.Read(Depth::kPython);
}

TEST(SiteReader, AFrameOfVaryingSizeIsOneSiteAndLeavesRoomForOthers) {
  SiteReader reader([](std::string_view /*site*/) { return ++sites_kept; });
  std::set<uint32_t> sites;
  for (size_t i = 0; i < 40'000; ++i) sites.insert(ReadBelowPadding(reader, 64 * i));
  const uint32_t first = sites_kept;
  EXPECT_THAT(sites, testing::ElementsAre(first));
  EXPECT_EQ(reader.Read(Depth::kPython), first + 1);
}

TEST(Site, FramesComeBackAsTheyWereWritten) {
  using testing::ElementsAre;
  using testing::FieldsAre;
  const Stack stack = StackOf(SiteOf({"a b.py:3",
                                      {{"/my files/a:1", 4096}, {"/my files/a:1", 7}, {"b", 0}},
                                      {{"b", 9, "f g", false}, {"a b.py", 3, "<module>", true}}}));
  EXPECT_EQ(stack.line, "a b.py:3");
  EXPECT_THAT(stack.native, ElementsAre(FieldsAre("/my files/a:1", 4096),
                                        FieldsAre("/my files/a:1", 7), FieldsAre("b", 0)));
  EXPECT_THAT(stack.python, ElementsAre(FieldsAre("b", 9, "f g", false),
                                        FieldsAre("a b.py", 3, "<module>", true)));
  EXPECT_THAT(StackOf("train.py:88"),
              FieldsAre("train.py:88", testing::IsEmpty(), testing::IsEmpty()));
}

PythonFrame Installed(const std::string& file, const char* function) {
  return {"/env/lib/python3.12/site-packages/" + file, 1, function};
}

TEST(PythonStack, GeneratedCodeIsNeverTheUsersLine) {
  const PythonFrame caller{"app.py", 12, "<module>"};
  const auto line_of = [](std::vector<PythonFrame> frames) {
    return UsersLine(Shorten(std::move(frames)));
  };
  EXPECT_EQ(line_of({{"<string>", 5, "launcher"}, caller}), "app.py:12");
  EXPECT_EQ(line_of({{"/cache/xy/c" + std::string(51, 'x') + ".py", 5, "call"}, caller}),
            "app.py:12");
  EXPECT_EQ(
      line_of({Installed("torch/_dynamo/eval_frame.py", "DisableContext.__call__.<locals>._fn"),
               {"app.py", 4, "f"},
               Installed("torch/_dynamo/eval_frame.py",
                         "_TorchDynamoContext.__call__.<locals>.compile_wrapper"),
               caller}),
      "app.py:12");
  // These are programs that were typed in.
  EXPECT_EQ(line_of({{"<string>", 2, "f"}, {"<string>", 3, "<module>"}}), "<string>:2");
  EXPECT_EQ(line_of({{"<stdin>", 2, "f"}, Installed("code.py", "run")}), "<stdin>:2");
}

TEST(PythonStack, ADeepOneKeepsTheUsersFrameAndALandmark) {
  std::vector<PythonFrame> frames(200, Installed("sympy/core.py", "simplify"));
  frames.push_back({"app.py", 12, "<module>"});
  EXPECT_EQ(Shorten(frames).size(), 13);
  EXPECT_EQ(UsersLine(Shorten(frames)), "app.py:12");
  frames[150] = Installed("triton/compiler/compiler.py", "compile");
  EXPECT_EQ(Shorten(frames).front().file, "triton/compiler/compiler.py");
  EXPECT_EQ(LandmarkOf(Shorten(frames).front())->activity, Activity::kCompiling);
}

}  // namespace
}  // namespace mycudart::symbols
