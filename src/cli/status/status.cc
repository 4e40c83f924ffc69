// mycudart status
#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>

#include "cli/commands.h"
#include "cli/debug/descendants.h"
#include "cli/debug/journal_file.h"
#include "cli/debug/reports.h"

namespace mycudart::cli {
namespace {

using Journals = std::map<uint64_t, std::shared_ptr<const journal::Journal>>;  // By process.

// The kernel lets only a process's own user open its descriptors. A forked child has its parent's.
void AddJournal(pid_t process, Journals& journals, std::error_code& error) {
  const std::string name = Concat("/memfd:", journal::Journal::kFileName, " (deleted)");
  for (const auto& entry :
       std::filesystem::directory_iterator(Concat("/proc/", process, "/fd"), error)) {
    if (std::error_code closed; read_symlink(entry, closed) != name) continue;
    const int file = open(entry.path().c_str(), O_RDONLY | O_CLOEXEC);
    if (const auto journal = MapJournal(file)) {
      journals.emplace(journal::Get(journal->header.process), journal);
    } else {
      Say(Concat("process ", process, " cannot be read: it may have another release's shim"));
    }
    close(file);
  }
}

void ShowStatus(pid_t process, bool as_json) {
  Journals journals;
  std::error_code error;
  AddJournal(process, journals, error);
  if (error == std::errc::no_such_file_or_directory)
    throw Failure(Concat("there is no process ", process));
  if (error) throw Failure(Concat("cannot look into process ", process, ": ", error.message()));
  for (const pid_t descendant : DescendantsOf(process)) AddJournal(descendant, journals, error);
  if (journals.empty())
    throw Failure(Concat("neither process ", process,
                         " nor any below it has started CUDA under `mycudart run` or `debug`"));

  Sites sites;
  nlohmann::ordered_json all;
  for (const auto& [id, journal] : journals) {
    const Account account = Reporter(*journal, sites).OfStatus(journal::ReadOpenCalls(*journal));
    all.push_back(account.data);
    if (!as_json) std::cout << account.text << "\n";
  }
  if (as_json) std::cout << ToText({{"processes", all}});
  if (!std::cout.flush()) throw Failure(Concat("cannot write the status: ", std::strerror(errno)));
}

}  // namespace

void AddStatus(CLI::App& app) {
  CLI::App* command = app.add_subcommand(
      "status", "Show what a running process waits for, and the memory that it holds");
  command->footer("Examples:\n  mycudart status 4242\n  mycudart status --json $(pgrep -n python)");
  const auto options = std::make_shared<std::pair<pid_t, bool>>();
  command
      ->add_option("PID", options->first,
                   "A process under mycudart run, trace or debug, or an ancestor of one")
      ->required();
  command->add_flag("--json", options->second, "Print JSON");
  command->callback([options] { ShowStatus(options->first, options->second); });
}

}  // namespace mycudart::cli
