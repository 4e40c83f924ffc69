// Runs a program under `mycudart debug --cpu`, and turns what the CPU device finds into reports.
#include <poll.h>

#include <fstream>
#include <set>

#include "base/settings.h"
#include "cli/debug/job.h"
#include "cli/debug/report_file.h"
#include "cli/kernel_lines.h"
#include "cli/run/child.h"
#include "cli/run/program.h"
#include "cli/temporary_folder.h"
#include "symbols/kernel_name.h"

namespace mycudart::cli {
namespace {

class CheckResults {
 public:
  explicit CheckResults(const DebugOptions& options) : reports_(options.output, options.json) {}

  void Read(Record& record) {
    const std::string& type = record["type"];
    Process& process = processes_[record["process"]];
    if (type == "allocation") process.allocations[record["address"]] = record;
    if (type == "free") process.allocations.erase(record["address"]);
    if (type == "exit") process.has_exited = true;
    if (type != "finding") return;
    process.has_faulted |= record["deed"] == "hit";
    Add(record);
  }

  // A process whose context has failed can free nothing.
  void AddLeaks() {
    for (auto& [id, process] : processes_) {
      if (!process.has_exited || process.has_faulted) continue;
      std::map<std::pair<std::string, std::string>, std::vector<Record*>> by_line;
      for (auto& [address, allocation] : process.allocations)
        by_line[{sites_(allocation["made_at"]), allocation["memory"]}].push_back(&allocation);
      for (const auto& [line, allocations] : by_line) AddLeak(allocations);
    }
  }

  // Returns whether there were any.
  bool Finish() const {
    Say(seen_.empty() ? "the checks found nothing"
                      : Concat("the checks made ", Count(seen_.size(), "finding", "findings")));
    reports_.Finish();
    return !seen_.empty();
  }

 private:
  struct Process {
    std::map<std::string, Record> allocations;  // By address.
    bool has_exited = false;
    bool has_faulted = false;
  };

  void AddLeak(const std::vector<Record*>& allocations) {
    uint64_t bytes = 0;
    for (Record* allocation : allocations) bytes += NumberIn(*allocation, "bytes");
    Record leak = *allocations.front();
    leak["kind"] = "leak";
    leak["what"] = "memory was still allocated when the process ended";
    leak["memory"] = Concat(DescribeSize(bytes), " of ", leak["memory"], " in ",
                            Count(allocations.size(), "allocation", "allocations"));
    leak["remedy"] = "Free it after its last use";
    Add(leak);
  }

  // Returns its place.
  std::string AddActor(Account& account, Record& record, const std::string& prefix,
                       const char* key) {
    const auto field = [&](const char* name) -> const std::string& {
      return record[prefix + name];
    };
    if (field("deed").empty()) return "";
    std::string site = sites_(field("site"), field("kernel"));
    const std::string from = site.empty() ? "" : " from " + site;
    Json& data = account.data[key] = {
        {"deed", field("deed")}, {"by", field("job")}, {"launched_from", site}};
    if (field("launch").empty()) {
      account.AddLine(Concat(field("deed"), " by a ", field("job"), from));
      return site;
    }
    const std::string kernel = symbols::ShortName(field("kernel"));
    const std::string line = KernelLineIn(record, prefix);
    lacks_lines_ |= field("file").empty();
    account.AddLine(Concat(field("deed"), " at ", line, ", by thread ", field("thread"),
                           " of block ", field("block"), " of ", kernel));
    if (prefix.empty() || field("launch") != record["launch"])
      account.AddLine(Concat("  in launch ", field("launch"), from));
    data.update({{"kernel", kernel},
                 {"kernel_in_full", symbols::DemangledName(field("kernel"))},
                 {"line", line},
                 {"thread", field("thread")},
                 {"block", field("block")},
                 {"launch", NumberIn(record, prefix + "launch")}});
    return field("file").empty() ? Concat(field("kernel"), " ", line) : line;
  }

  void Add(Record& record) {
    Account account{Printable(Concat(record["kind"], ": ", record["what"])),
                    {{"kind", record["kind"]},
                     {"process", NumberIn(record, "process")},
                     {"program", record["program"]},
                     {"what", record["what"]}}};
    lacks_lines_ = false;
    const std::string place = AddActor(account, record, "", "access");
    const std::string other = AddActor(account, record, "other_", "other_access");
    const std::string made = sites_(record["made_at"]), freed = sites_(record["freed_at"]);
    if (!record["memory"].empty()) {
      account.AddLine(Concat("memory: ", record["memory"],
                             made.empty() ? "" : ", allocated in " + made,
                             freed.empty() ? "" : ", and freed in " + freed));
      account.data["memory"] = {
          {"what", record["memory"]}, {"allocated_in", made}, {"freed_in", freed}};
    }
    if (!record["remedy"].empty()) account.AddLine(record["remedy"] + ".");
    account.data["remedy"] = record["remedy"];
    if (lacks_lines_) account.AddLine("Compile with -lineinfo to get the source's lines.");
    // Other processes, and other instances of a template, may have the same mistake.
    if (seen_
            .insert({record["kind"], std::min(place, other), std::max(place, other),
                     place.empty() ? made + record["memory"] : ""})
            .second)
      reports_.Add(account);
  }

  ReportFile reports_;
  Sites sites_;
  std::map<std::string, Process> processes_;
  std::set<std::array<std::string, 4>> seen_;
  bool lacks_lines_ = false;
};

}  // namespace

int RunCheckedJob(const DebugOptions& options, const std::vector<std::string>& command) {
  using enum WatchRequest::Mode;
  CheckResults findings(options);
  const TemporaryFolder folder;
  const WatchRequest request{
      options.finds_nans ? kChecksAndNans : kChecks,
      static_cast<uint64_t>(std::clamp(options.hang_seconds * 1e3, 1.0, 1e12)), folder.path()};
  std::fstream log(request.Log(),
                   std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
  if (!log) throw Failure(Concat("cannot write to ", request.Log()));
  settings::kCpuWatch.Set(request.Text());

  Child child([&] {
    log.close();
    Become(command);
  });
  std::string unread;
  for (bool has_ended = false; !has_ended;) {
    pollfd event{child.events(), POLLIN, 0};
    poll(&event, 1, /*timeout=*/100);
    child.Update();
    has_ended = child.status().has_value();
    unread.append(std::istreambuf_iterator<char>(log), {});
    std::string_view rest = unread;
    while (std::optional<Record> record = TakeRecord(rest)) findings.Read(*record);
    unread = std::string(rest);
  }
  // A program that gives up seldom tidies up.
  const int status = child.Wait();
  if (status == 0) findings.AddLeaks();
  return findings.Finish() && status == 0 ? 1 : status;
}

}  // namespace mycudart::cli
