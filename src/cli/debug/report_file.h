// Where the reports of `mycudart debug` go: to stderr, and to a file.
#pragma once
#include "cli/debug/reports.h"

namespace mycudart::cli {

class ReportFile {
 public:
  // Without a name, the file is made with the first report. Throws if the name holds anything but
  // a report, or cannot be written.
  ReportFile(std::string name, bool is_json);

  void Add(const Account& account);

  // Says where the reports are, if there are any.
  void Finish() const;

 private:
  void Write() const;

  std::string name_;
  bool is_json_;
  bool is_written_ = false;
  std::string text_;
  nlohmann::ordered_json reports_ = nlohmann::ordered_json::array();
};

}  // namespace mycudart::cli
