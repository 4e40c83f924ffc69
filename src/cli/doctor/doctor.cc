// mycudart doctor
#include <CLI/CLI.hpp>

#include "cli/colour.h"
#include "cli/commands.h"
#include "cli/doctor/checks.h"
#include "mycudart/version.h"

namespace mycudart::cli {
namespace {

// Returns the worst of the diagnoses.
Health Print(std::string_view heading, const Diagnoses& diagnoses) {
  const std::string marks[] = {Paint(Colour::kGreen, "ok  "), Paint(Colour::kYellow, "note"),
                               Paint(Colour::kRed, "FAIL")};
  Health worst = Health::kOk;
  std::puts(Paint(Colour::kBold, heading).c_str());
  for (const auto& [health, text] : diagnoses) {
    std::puts(Concat("  ", marks[static_cast<int>(health)], "  ", Printable(text)).c_str());
    worst = std::max(worst, health);
  }
  std::puts("");
  std::fflush(stdout);  // A broken driver may hang in the next check.
  return worst;
}

void Doctor() {
  Health worst = Print("mycudart " MYCUDART_VERSION, CheckInstallation());
  worst = std::max(worst, Print("Environment", CheckVariables()));
  worst = std::max(worst, Print("Driver and GPUs", CheckDriver()));
  constexpr const char* kConclusions[] = {
      "CUDA programs can run on mycudart here.",
      "CUDA programs can run on mycudart here, within the limits noted above.",
      "CUDA programs cannot run on a GPU here. --cpu and mycudart inspect need no driver."};
  std::puts(kConclusions[static_cast<int>(worst)]);
  if (worst == Health::kFailure) throw CLI::RuntimeError(1);
}

}  // namespace

void AddDoctor(CLI::App& app) {
  app.add_subcommand("doctor", "Report the driver, the GPUs, and what will work here")
      ->callback(Doctor)
      ->footer(
          "The exit status is 1 if no CUDA program can run on a GPU.\n\n"
          "Examples:\n"
          "  mycudart doctor\n"
          "  CUDA_VISIBLE_DEVICES=1 mycudart doctor");
}

}  // namespace mycudart::cli
