#include "layers/tracker/report.h"

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <thread>

#include "base/guarded.h"
#include "base/log.h"
#include "base/settings.h"
#include "errors/errors.h"
#include "journal/debug_folder.h"
#include "journal/launches.h"
#include "layers/chain.h"
#include "layers/tracker/storage.h"

namespace mycudart::layers::tracker {
namespace {

constexpr size_t kGroupsOnScreen = 16;

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

// As the user would type it again, unless it is long.
std::string CommandLine() {
  std::string words(200, '\0');
  const File file(std::fopen("/proc/self/cmdline", "re"), std::fclose);
  const size_t size = file ? std::fread(words.data(), 1, words.size(), file.get()) : 0;
  if (size == 0 || size == words.size()) return " PROGRAM ARGS";
  std::string line;
  for (const char* word = words.data(); word < words.data() + size; word += std::strlen(word) + 1)
    line += " " + ShellWord(word);
  return Printable(line);
}

// The fault may not come again, so the whole list goes to a file.
std::string KeepWholeList(const std::string& list) {
  std::error_code absent;
  std::string path = std::filesystem::temp_directory_path(absent) / "mycudart-suspects-XXXXXX";
  const File file(absent ? nullptr : fdopen(mkstemp(path.data()), "w"), std::fclose);
  if (file && std::fputs(list.c_str(), file.get()) >= 0 && std::fflush(file.get()) == 0)
    return "All are listed in " + Printable(path);
  return "MYCUDART_LOG=info lists them all";
}

std::string ListSuspects(const journal::Snapshot& snapshot,
                         std::span<const journal::Group> groups) {
  const auto list = [&](std::span<const journal::Group> some) {
    return ListGroups(snapshot, some, journal::PythonLineOnly);
  };
  const uint64_t count = CountLaunches(groups) + snapshot.unnamed;
  if (count == 0) return "Every launch was seen to finish, so none is a suspect.";
  const size_t shown =
      IsLogged(LogLevel::kInfo) ? groups.size() : std::min(groups.size(), kGroupsOnScreen);
  std::string text =
      Concat("Kernels run asynchronously, so these are only suspects: ",
             Count(count, "launch was", "launches were"),
             " not seen to finish. By kernel, with the latest of each:", list(groups.first(shown)));
  if (const auto rest = groups.subspan(shown); !rest.empty()) {
    text += Concat("\n  Left out: ", Count(CountLaunches(rest), "launch", "launches"), " of ",
                   Count(rest.size(), "more kernel", "more kernels"), ". ",
                   KeepWholeList(list(groups).substr(1) + "\n"));
  }
  if (snapshot.unnamed != 0) {
    text += Concat("\n  Left out: ", Count(snapshot.unnamed, "launch or node", "launches or nodes"),
                   " of unknown kernels, such as those in a conditional node.");
  }
  return text;
}

std::string Explain(const journal::Snapshot& snapshot, bool is_certain) {
  const std::vector<journal::Group> groups = GroupLaunches(snapshot);
  if (is_certain && CountLaunches(groups) == 1 && snapshot.unnamed == 0) {
    return Concat("This launch caused it:", ListGroups(snapshot, groups, journal::PythonLineOnly),
                  "\n  For its line, run: mycudart debug", CommandLine());
  }
  return Concat(
      ListSuspects(snapshot, groups),
      SeesAllCalls() ? "" : "\n  Launches that bypass this runtime, as cuBLAS's do, were not seen.",
      "\n  To name the one, run: mycudart debug", CommandLine());
}

void AwaitAbort() {
  static const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  if (!journal::IsAborted(Get(TheJournal().header.fault), OwnDumpPath())) return;
  while (std::chrono::steady_clock::now() < deadline && IsWatched())
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

}  // namespace

void ReportFault(cudaError_t fault, bool is_certain) noexcept {
  uint64_t none = 0;
  const bool is_first =
      std::atomic_ref(TheJournal().header.fault).compare_exchange_strong(none, fault);
  Guarded([&] {
    if (IsWatched()) return AwaitAbort();  // `mycudart debug` says it better.
    if (!is_first) return;
    // If that command could not watch this process, it still learns of the fault.
    if (!OwnDumpPath().empty()) File(std::fopen(OwnDumpPath().c_str(), "ae"), std::fclose).reset();
    // The CPU device has named the kernel, the thread and the line.
    if (!IsLogged(LogLevel::kError) || IsCpuDeviceChosen()) return;
    const journal::Snapshot snapshot(TheJournal());
    Log(LogLevel::kError,
        Concat("the GPU has faulted in ", Printable(snapshot.ProcessName()), ": ", ErrorText(fault),
               " (", static_cast<int>(fault), ")\n  ", Explain(snapshot, is_certain)));
  });
}

}  // namespace mycudart::layers::tracker
