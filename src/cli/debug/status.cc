// mycudart status
#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>

#include "cli/commands.h"
#include "cli/debug/journal_file.h"
#include "cli/debug/reports.h"

namespace mycudart::cli {
namespace {

// The kernel lets only a process's own user open its descriptors.
std::shared_ptr<const journal::Journal> FindJournal(pid_t process) {
  const std::string name = Concat("/memfd:", journal::Journal::kFileName, " (deleted)");
  std::error_code error;
  for (const auto& entry :
       std::filesystem::directory_iterator(Concat("/proc/", process, "/fd"), error)) {
    if (std::error_code closed; read_symlink(entry, closed) != name) continue;
    const int file = open(entry.path().c_str(), O_RDONLY | O_CLOEXEC);
    std::shared_ptr<const journal::Journal> journal = MapJournal(file);
    close(file);
    if (journal) return journal;
    throw Failure(
        Concat("process ", process, " cannot be read: it may have another release's shim"));
  }
  if (error == std::errc::no_such_file_or_directory)
    throw Failure(Concat("there is no process ", process));
  if (error) throw Failure(Concat("cannot look into process ", process, ": ", error.message()));
  throw Failure(
      Concat("process ", process, " has not started CUDA under `mycudart run` or `debug`"));
}

void ShowStatus(pid_t process, bool as_json) {
  const std::shared_ptr<const journal::Journal> journal = FindJournal(process);
  Sites sites;
  const Account account = Reporter(*journal, sites).OfStatus(journal::ReadOpenCalls(*journal));
  std::cout << (as_json ? ToText(account.data) : account.text + "\n");
  if (!std::cout.flush()) throw Failure(Concat("cannot write the status: ", std::strerror(errno)));
}

}  // namespace

void AddStatus(CLI::App& app) {
  CLI::App* command = app.add_subcommand(
      "status", "Show what a running process waits for, and the memory that it holds");
  command->footer("Examples:\n  mycudart status 4242\n  mycudart status --json $(pgrep -n python)");
  const auto options = std::make_shared<std::pair<pid_t, bool>>();
  command->add_option("PID", options->first, "A process under mycudart run or debug")->required();
  command->add_flag("--json", options->second, "Print JSON");
  command->callback([options] { ShowStatus(options->first, options->second); });
}

}  // namespace mycudart::cli
