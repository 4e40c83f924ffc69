// Which launches may be queued. One is reported as a success before the driver has seen it, so it
// has to be like one that the driver has accepted. The caller does the locking.
#pragma once
#include <absl/container/inlined_vector.h>

#include <list>
#include <map>
#include <optional>
#include <unordered_map>

#include "layers/launch.h"
#include "layers/queue/ring.h"

namespace mycudart::layers::queue {

// A launch as the program has made it, in a form that can be compared and copied.
struct Request {
  // Nothing if it has an attribute or an `extra` that we do not know, or that hands something back.
  static std::optional<Request> From(const KernelLaunch& launch);

  // False if an argument is missing: the driver has an error for that.
  bool CopyArguments(const Launchable& kernel, std::vector<char>& bytes) const;

  CUfunction handle = nullptr;
  const KernelRecord* record = nullptr;
  Shape shape;
  void** arguments = nullptr;
  const char* buffer = nullptr;  // In place of `arguments`.
  absl::InlinedVector<CUlaunchAttribute, 3> attributes;
};

class AcceptedLaunches {
 public:
  // What kernels of one name share. A kernel has several handles, and only its name ties them.
  struct Namesakes {
    uint64_t changes = 0;  // Of attributes, after which the driver may refuse what it accepted.
    Position last = 0;     // Of a launch.
  };

  struct Entry {
    // The grid counts only where it has to suit clusters or the GPU's size.
    Shape Key(Shape shape) const {
      if (!has_fixed_grid) shape.grid = {};
      return shape;
    }
    bool Accepts(const Shape& shape) const;

    Launchable kernel;
    unsigned long long context_id = 0;
    bool has_fixed_grid = false;
    Namesakes* namesakes = nullptr;
    uint64_t changes_seen = 0;
    std::vector<Shape> shapes;  // The last few that were accepted.
  };

  // Asks the driver what Insert needs. It takes no lock. Nothing, for a kernel that is never
  // queued.
  static std::optional<Entry> Inspect(const Request& request, const Target& target);

  // Null unless the driver has accepted that kernel with those attributes. Entries last until
  // Clear, or until an Insert after their namesakes has changed.
  Entry* Find(const Request& request, const Target& target);
  Entry* Insert(CUfunction handle, Entry entry);  // Null if that kernel has too many.
  static void AddShape(Entry& entry, const Shape& shape);

  Namesakes& NamesakesOf(const char* name) { return namesakes_[name]; }

  // The values of kernels' attributes that the driver has accepted. A function has device -1.
  std::map<std::tuple<const void*, int, CUdevice>, int> attribute_values;

  void Clear();

 private:
  std::unordered_map<CUfunction, std::list<Entry>> entries_;
  std::unordered_map<const char*, Namesakes> namesakes_;
  uint64_t last_id_ = 0;
};

}  // namespace mycudart::layers::queue
