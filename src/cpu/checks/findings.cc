#include "cpu/checks/findings.h"

#include <fcntl.h>
#include <unistd.h>

#include <mutex>
#include <set>

#include "base/guarded.h"
#include "base/log.h"
#include "cpu/checks/jobs.h"
#include "cpu/checks/mode.h"

namespace mycudart::cpu::checks {
namespace {

std::string IndexText(uint64_t number, const ptx::Extent& size) {
  return Concat("(", number % size[0], ", ", number / size[0] % size[1], ", ",
                number / size[0] / size[1], ")");
}

uint64_t BlockSize(const Job& job) { return uint64_t{job.block[0]} * job.block[1] * job.block[2]; }

void AddActor(Record& record, const std::string& prefix, const Actor& actor) {
  const Job& job = JobOf(actor.thread);
  record[prefix + "deed"] = actor.deed;
  record[prefix + "job"] = job.name;
  record[prefix + "site"] = HostSite(job.site);
  if (job.launch == 0) return;
  const KernelLine line = LineAt(actor.place);
  const uint64_t thread = actor.thread - job.first_thread;
  record[prefix + "kernel"] = line.kernel;
  record[prefix + "file"] = line.file;
  record[prefix + "line"] = Concat(line.line);
  record[prefix + "launch"] = Concat(job.launch);
  record[prefix + "thread"] = IndexText(thread % BlockSize(job), job.block);
  record[prefix + "block"] = IndexText(thread / BlockSize(job), job.grid);
}

uint64_t KeyOf(const Actor& actor) {
  return actor.place != 0 ? actor.place : uint64_t{JobOf(actor.thread).site} << 16;
}

// Between whom the race is, and the usual remedy for that.
std::pair<const char*, const char*> Diagnose(Stamp now, Stamp rival) {
  const Job& job = JobOf(now.thread());
  if (&job != &JobOf(rival.thread())) {
    return {"different streams",
            "Put both in one stream, or order them with cudaEventRecord and cudaStreamWaitEvent. A "
            "non-blocking stream does not wait for stream 0"};
  }
  const uint64_t a = now.thread() - job.first_thread, b = rival.thread() - job.first_thread;
  const uint64_t size = BlockSize(job);
  if (a / size != b / size) {
    return {"different blocks",
            "Blocks run in any order. Use an atomic, give each its own memory, or split the kernel "
            "in two. A flag needs __threadfence() before it is set"};
  }
  if (a % size / kLanes != b % size / kLanes)
    return {"different warps",
            "Put __syncthreads() between the two, or use an atomic if both update one value"};
  return {"lanes of one warp",
          "Lanes need not run in step. Put __syncthreads() or __syncwarp() between the two, or use "
          "an atomic if both update one value"};
}

}  // namespace

bool IsNews(const char* kind, const Actor& actor, const Actor& other) {
  using Key = std::tuple<std::string_view, uint64_t, uint64_t>;
  const uint64_t a = KeyOf(actor), b = KeyOf(other);
  const Key key(kind, std::min(a, b), std::max(a, b));
  static thread_local Key last;
  if (std::exchange(last, key) == key) return false;
  static std::mutex mutex;
  static auto& known = *new std::set<Key>;
  const std::scoped_lock lock(mutex);
  return known.insert(key).second;
}

void Report(const Finding& finding) {
  Record record = {{"type", "finding"},
                   {"kind", finding.kind},
                   {"what", finding.what},
                   {"remedy", finding.remedy},
                   {"memory", finding.memory.text},
                   {"made_at", HostSite(finding.memory.made_at)},
                   {"freed_at", HostSite(finding.memory.freed_at)}};
  if (finding.actor) AddActor(record, "", *finding.actor);
  if (finding.other) AddActor(record, "other_", *finding.other);
  AppendToLog(std::move(record));
}

void ReportRace(Stamp now, Stamp rival, const std::function<Whereabouts()>& memory) {
  // A thread that polls for another stream's write is waiting for just that.
  const bool polls = now.use() == Use::kStrongRead || rival.use() == Use::kStrongRead;
  if (polls && &JobOf(now.thread()) != &JobOf(rival.thread())) return;
  if (!IsNews("race", ActorOf(now), ActorOf(rival))) return;
  const auto [parties, remedy] = Diagnose(now, rival);
  Report({"race", Concat("nothing orders two accesses by ", parties), remedy, ActorOf(rival),
          ActorOf(now), memory()});
}

// The file is opened anew each time, because programs close descriptors that they do not know.
void AppendToLog(Record record) noexcept {
  Guarded([&] {
    record["process"] = Concat(getpid());
    record["program"] = program_invocation_short_name;
    const std::string bytes = Encode(record);
    const int file = open(Request().Log().c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    const bool is_written =
        file >= 0 && write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
    if (file >= 0) close(file);
    if (!is_written && record["type"] == "finding")
      Log(LogLevel::kError, Concat("a finding cannot reach mycudart debug: ", record["what"]));
  });
}

}  // namespace mycudart::cpu::checks
