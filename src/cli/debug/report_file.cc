#include "cli/debug/report_file.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "cli/commands.h"
#include "output/file.h"

namespace mycudart::cli {
namespace {

constexpr size_t kLinesOnScreen = 22;
constexpr std::string_view kTextStart = "mycudart: ";
constexpr std::string_view kJsonStart = "{\n  \"mycudart_debug\"";

}  // namespace

ReportFile::ReportFile(std::string name, bool is_json) : name_(std::move(name)), is_json_(is_json) {
  const bool is_chosen = !name_.empty();
  if (!is_chosen) name_ = Concat("mycudart-debug-", getpid(), is_json ? ".json" : ".txt");
  if (!IsReplaceable(name_, {kTextStart, kJsonStart}))
    throw Failure(
        Concat("-o would overwrite ", name_, ", which is not a report. Choose another name"), 2);
  if (is_chosen) Write();  // Or an older run's reports would pass for this one's.
}

void ReportFile::Add(const Account& account) {
  text_ += Concat(kTextStart, account.text, "\n");
  reports_.push_back(account.data);
  try {
    Write();
    is_written_ = true;
  } catch (const std::system_error& error) {
    is_written_ = false;
    Say(error.what());
  }
  std::vector<std::string> lines = absl::StrSplit(account.text, '\n');
  if (is_written_ && lines.size() > kLinesOnScreen + 1) {
    lines[kLinesOnScreen] =
        Concat("  and ", lines.size() - kLinesOnScreen, " more lines in ", Printable(name_));
    lines.resize(kLinesOnScreen + 1);
  }
  std::fputs(Concat(kTextStart, absl::StrJoin(lines, "\n"), "\n").c_str(), stderr);
}

void ReportFile::Write() const {
  Replacement(FollowLinks(name_),
              is_json_ ? ToText({{"mycudart_debug", 1}, {"reports", reports_}}) : text_)
      .Commit();
}

void ReportFile::Finish() const {
  if (is_written_) Say(Concat("the report is also in ", name_));
}

}  // namespace mycudart::cli
