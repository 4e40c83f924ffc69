// Which of a thread's Python frames tell its story.
#pragma once
#include "symbols/site.h"

namespace mycudart::symbols {

// What a library is busy with, beside giving the GPU its work.
enum class Activity : uint8_t {
  kNone,
  kWaitingForWorkers,  // These three are a DataLoader's.
  kLoadingAlone,
  kStartingWorkers,
  kCompiling,
  kTuning,
  kPlanning,
};

// A library's function that does nothing but one of those.
struct Landmark {
  std::string_view file;  // The end of its path.
  std::string_view function;
  Activity activity;
  const char* library;
};

// Null if that frame is none.
const Landmark* LandmarkOf(const PythonFrame& frame);

// Whether a thread whose innermost frame this is waits for PyTorch's autograd engine.
bool IsWaitingForAutograd(const PythonFrame& frame);

// Marks the user's frames, and keeps those, the landmarks, and the innermost of the rest.
std::vector<PythonFrame> Shorten(std::vector<PythonFrame> frames);

// "train.py:88", of the innermost frame that is the user's, or else of the innermost.
std::string UsersLine(const std::vector<PythonFrame>& frames);

}  // namespace mycudart::symbols
