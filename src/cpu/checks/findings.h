// What the checks tell the command, which makes the text. Any thread may call these functions.
#pragma once
#include <functional>
#include <optional>
#include <string>

#include "cpu/checks/shadow.h"
#include "output/records.h"

namespace mycudart::cpu::checks {

// A thread at a line, or a copy or fill.
struct Actor {
  const char* deed;  // "read", "written".
  uint64_t thread;
  Place place;
};

inline Actor ActorOf(Stamp stamp) {
  return {Writes(stamp.use()) ? "written" : "read", stamp.thread(), stamp.place()};
}

struct Finding {
  const char* kind;
  std::string what;
  std::string remedy;
  std::optional<Actor> actor{}, other{};
  Whereabouts memory{};
};

// Whether no finding of that kind has been made for these two places, in either order. A copy's
// place is where the host asked for it. It is cheap enough for each access of a faulty kernel.
bool IsNews(const char* kind, const Actor& actor, const Actor& other);

void Report(const Finding& finding);
void ReportRace(Stamp now, Stamp rival, const std::function<Whereabouts()>& memory);

void AppendToLog(Record record) noexcept;

}  // namespace mycudart::cpu::checks
