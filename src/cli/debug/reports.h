// What `mycudart debug` and `status` say. docs/debug.md describes the JSON.
#pragma once
#include <optional>

#include "cli/json.h"
#include "cli/sites.h"
#include "dump/core_dump.h"
#include "journal/launches.h"

namespace mycudart::cli {

struct Account {
  // `line` is escaped for a terminal.
  void AddLine(std::string_view line) { text += "\n  " + Printable(line); }

  std::string text;  // Without a newline at its end.
  nlohmann::ordered_json data;
};

class Reporter {
 public:
  Reporter(const journal::Journal& journal, Sites& sites) : snapshot_(journal), sites_(sites) {}

  // The fault that a dump shows, or the kernels that were running.
  std::vector<Account> OfDump(const dump::CoreDump& dump);

  // `why` there is no dump.
  Account OfSuspects(const std::string& why);

  Account OfBlockedCall(const journal::OpenCall& call, std::optional<double> seconds);
  Account OfShortage();
  Account OfStatus(const std::vector<journal::OpenCall>& calls);

 private:
  Account Begin(const char* kind, const std::string& headline) const;
  void AddLaunch(Account& account, const dump::Stop& stop, std::string* node);
  void AddGroups(Account& account, const std::vector<journal::Group>& groups, std::string_view what,
                 const char* field = "launches");
  static void AddSite(Account& account, std::string_view verb, const Site& site);
  void AddBlock(Account& account, const journal::Block& block, journal::Time time);
  void AddHostFunctions(Account& account);
  void AddMemory(Account& account, journal::Time time);

  journal::Snapshot snapshot_;
  Sites& sites_;
};

}  // namespace mycudart::cli
