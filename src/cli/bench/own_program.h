// mycudart bench -- COMMAND: times a program alone, under `run`, and under `run --fast`.
#pragma once
#include <string>
#include <vector>

namespace mycudart::cli {

void BenchOwnProgram(const std::vector<std::string>& command, int rounds, bool as_json);

}  // namespace mycudart::cli
