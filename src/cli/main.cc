// The mycudart command.
#include <CLI/CLI.hpp>

#include "cli/commands.h"
#include "mycudart/version.h"

int main(int argc, char** argv) {
  using namespace mycudart::cli;
  try {
    CLI::App app("An open drop-in replacement for NVIDIA's CUDA runtime.", "mycudart");
    app.set_version_flag("--version", "mycudart " MYCUDART_VERSION);
    app.require_subcommand(1);
    AddRun(app);
    AddDebug(app);
    AddStatus(app);
    AddProfile(app);
    AddTrace(app);
    AddReport(app);
    AddInspect(app);
    AddDoctor(app);
    AddBench(app);
    AddManPage(app);
    CLI11_PARSE(app, argc, argv);
    return 0;
  } catch (const Failure& failure) {
    Say(failure.what());
    return failure.status();
  } catch (const std::bad_alloc&) {
    Say("out of memory");
    return 1;
  } catch (const std::exception& exception) {
    Say(exception.what());
    return 1;
  }
}
