// The recorder, driven through the runtime. These are here so that they run under the sanitizers.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/wait.h>

#include <fstream>
#include <latch>
#include <thread>

#include "dryrun/dryrun_test.h"
#include "trace/format/reader.h"
#include "trace/hooks.h"
#include "trace/lines.h"

namespace mycudart::test {
namespace {

constexpr int kRecordingThreads = 3;

// Runs the current test again in a traced process, which does `program` and exits. What comes
// before this in a test is done in both.
std::string StderrOfTraced(const std::string& output, void (*program)()) {
  if (InOwnProcess()) {
    program();
    std::exit(testing::Test::HasFailure() ? 1 : 0);
  }
  const Outcome outcome = ExecuteThisTest(
      {"MYCUDART_TRACE=calls", "MYCUDART_TRACE_OUTPUT=" + output,
       std::getenv("LD_PRELOAD") != nullptr ? "MYCUDART_SHIM=1" : "MYCUDART_SHIM=0"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  return outcome.err;
}

// The same with a recording, whose lines it returns.
std::string RecordingOf(void (*program)()) {
  std::optional<TemporaryFolder> folder;
  const std::string path = InOwnProcess() ? "" : folder.emplace() / "run.trace";
  EXPECT_THAT(StderrOfTraced(path, program), Not(HasSubstr("<<<")));
  std::ifstream file(path, std::ios::binary);
  trace::LineFormatter formatter({});
  std::string lines;
  trace::ReadRecording(file, [&](const trace::Event& event) { lines += formatter.Format(event); });
  return lines;
}

int Occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

// A child that hangs is ended by its alarm.
pid_t ForkToDo(const std::function<void()>& action) {
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(60);
  action();
  _exit(testing::Test::HasFailure() ? 1 : 0);
}

void ExpectSuccessOf(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

void LaunchFromThreads() {
  const Registered binary(Fixture("plain"));
  std::vector<std::jthread> threads(kRecordingThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      void* memory = nullptr;
      EXPECT_OK(cudaMalloc(&memory, 4));
      for (int i = 0; i < 200; ++i) EXPECT_OK(binary.Launch(memory));
      EXPECT_OK(cudaFree(memory));
    });
  }
}

// One child is forked in time to have a GPU, and one too late.
void LaunchFromAFamily() {
  const pid_t early = ForkToDo(LaunchFromThreads);
  LaunchFromThreads();
  ExpectSuccessOf(early);
  ExpectSuccessOf(ForkToDo([] { cudaPeekAtLastError(); }));
}

void ExpectAllOfAFamily(const std::string& lines) {
  EXPECT_EQ(Occurrences(lines, "probe<<<1, 1, 0, stream 0>>>("), 2 * kRecordingThreads * 200);
  EXPECT_EQ(Occurrences(lines, "cudaFree(#"), 2 * kRecordingThreads);
  EXPECT_EQ(Occurrences(lines, "] cudaPeekAtLastError()"), 1);
}

TEST(Recorder, PrintsAllThatThreadsAndChildrenDo) {
  ExpectAllOfAFamily(StderrOfTraced("", LaunchFromAFamily));
}

TEST(Recorder, RecordsAllThatThreadsAndChildrenDo) {
  ExpectAllOfAFamily(RecordingOf(LaunchFromAFamily));
}

// The arguments are large enough to reach the chunks that a helper thread prepares.
TEST(Recorder, LosesNothingWhenItsFileIsEmptiedOrRemoved) {
  const std::string lines = RecordingOf([] {
    Registered::Options options;
    options.kernels = {"large"};
    const Registered binary(Fixture("parameters"), options);
    std::vector<char> bytes(20000);
    void* arguments[] = {bytes.data(), bytes.data(), bytes.data()};
    const char* name = std::getenv("MYCUDART_TRACE_OUTPUT");
    for (int i = 0; i < 300; ++i) {
      EXPECT_OK(cudaLaunchKernel(binary.stub(), 1, 1, arguments, 0, nullptr));
      if (i == 100) std::ofstream{name} << "";
      if (i == 200) std::filesystem::remove(name);
    }
  });
  EXPECT_EQ(Occurrences(lines, "large<<<"), 300);
}

// The first record creates the file, which takes several forks' time. It comes straight from a
// hook: a first call would start the driver, during which no fork is safe.
TEST(Recorder, AChildThatIsForkedDuringTheFirstRecordCanRecord) {
  const std::string lines = RecordingOf([] {
    void* recorder = dlopen(MYCUDART_BUILD_DIR "/lib/mycudart/libmycudart_trace.so", RTLD_NOW);
    const trace::Hooks* hooks =
        reinterpret_cast<decltype(&mycudartTraceHooks7)>(dlsym(recorder, "mycudartTraceHooks7"))();
    std::latch forked(1);  // A thread that ends takes locks of the sanitizers' own.
    std::atomic<bool> has_begun = false;
    const std::jthread first([&] { has_begun = true, hooks->note("", "parent"), forked.wait(); });
    while (!has_begun) std::this_thread::yield();
    std::vector<pid_t> children(20);
    for (pid_t& child : children) child = ForkToDo([=] { hooks->note("", "child"); });
    forked.count_down();
    std::ranges::for_each(children, ExpectSuccessOf);
  });
  EXPECT_EQ(Occurrences(lines, "| parent"), 1);
  EXPECT_EQ(Occurrences(lines, "| child"), 20);
}

}  // namespace
}  // namespace mycudart::test
