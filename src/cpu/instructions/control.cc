// Branches, calls and ends.
#include "cpu/instructions/families.h"
#include "cpu/instructions/system_calls.h"

namespace mycudart::cpu {
namespace {

// Calls `visit(lanes, bits)` for each value that the active lanes have.
void ForEachValue(const Warp& warp, Value value, auto visit) {
  for (Mask rest = warp.active(); rest != 0;) {
    const uint64_t bits = warp.Get(value, FirstLane(rest));
    Mask same = 0;
    for (const unsigned lane : LanesIn(rest))
      same |= warp.Get(value, lane) == bits ? kLaneBit[lane] : 0;
    visit(same, bits);
    rest &= ~same;
  }
}

void Branch(Form& form) {
  form.Take("uni");
  form.Emit([target = form.Label(form[0])](Warp&, const Op*) { return *target; });
}

void BranchByIndex(Form& form) {
  form.Take("idx");
  form.Take("uni");
  form.Label(form[1]);
  std::vector<Target> targets;
  for (const Operand& label : form.scope().label(form[1].index).targets)
    targets.push_back(form.Label(label));
  form.Emit([targets, index = form.Source(form[0], Type::kU32)](Warp& warp, const Op*) {
    ForEachValue(warp, index, [&](Mask lanes, uint64_t chosen) {
      if (chosen >= targets.size())
        throw Fault(CUDA_ERROR_INVALID_PC, "a jump is past the end of its table", FirstLane(lanes));
      warp.Jump(lanes, *targets[chosen]);
    });
    return Warp::Yield();
  });
}

std::vector<StackArea> AreasOf(Form& form, const Operand& list) {
  std::vector<StackArea> areas;
  for (const Operand& operand : list.parts) {
    const std::optional<Location> location = form.scope().Locate(operand);
    if (!location || location->space != Space::kParam || location->address >= kWindowSize)
      form.Refuse("a call with arguments outside .param variables");
    areas.push_back(
        {static_cast<uint32_t>(location->address), static_cast<uint32_t>(location->size)});
  }
  return areas;
}

void CallThroughPointer(Form& form, const Operand& callee, const CallSite& site) {
  form.Emit([site, pointer = form.Source(callee, Type::kB64)](Warp& warp, const Op* next) {
    const auto& routines = warp.block().launch().kernel->by_address;
    ForEachValue(warp, pointer, [&](Mask lanes, uint64_t address) {
      const auto found = routines.find(address);
      if (found == routines.end()) {
        throw Fault(
            CUDA_ERROR_INVALID_PC,
            Concat("a call goes to ", DescribeAddress(address), ", which is no device function"),
            FirstLane(lanes));
      }
      warp.Call(lanes, *found->second, site, next);
    });
    return Warp::Yield();
  });
}

void CallFunction(Form& form) {
  form.Take("uni");
  const size_t position = form[0].kind == Operand::Kind::kList ? 1 : 0;
  const Operand& callee = form[position];
  CallSite site;
  if (position == 1) site.results = AreasOf(form, form[0]);
  if (position + 1 < form.size()) site.arguments = AreasOf(form, form[position + 1]);
  if (callee.kind != Operand::Kind::kSymbol) return CallThroughPointer(form, callee, site);
  if (callee.name.starts_with("__cudaCDP") || callee.name.starts_with("cudaLaunchDevice") ||
      callee.name.starts_with("cudaGetParameterBuffer")) {
    form.Refuse("dynamic parallelism");
  }
  const Routine* routine = form.scope().FindRoutine(callee.name);
  if (routine == nullptr) return TranslateSystemCall(form, callee.name, site);
  form.Emit([=](Warp& warp, const Op* next) {
    warp.Call(warp.active(), *routine, site, next);
    return Warp::Yield();
  });
}

void Return(Form& form) {
  form.Take("uni");
  form.Emit([](Warp& warp, const Op*) { return warp.Return(); });
}

void Exit(Form& form) {
  form.Emit([](Warp& warp, const Op*) { return warp.Exit(); });
}

void Trap(Form& form) {
  form.Emit([](Warp&) { throw Fault(CUDA_ERROR_LAUNCH_FAILED, "a trap was reached"); });
}

// Programs time their waits by it. The lanes sleep together, for the shortest of their times.
void Sleep(Form& form) {
  constexpr uint64_t kShortest = 2'000, kLongest = 1'000'000;
  const Value length = form.Source(form[0], form.TakeType());
  const Reg<uint64_t> end = form.Temporary<uint64_t>();
  form.Emit([=](Warp& warp) {
    uint64_t time = kLongest;
    for (const unsigned lane : LanesIn(warp.active()))
      time = std::min(time, warp.Get(length, lane));
    warp.SetAll(end,
                [when = time < kShortest ? 0 : DeviceTime() + time](unsigned) { return when; });
    warp.NotePoll();
  });
  form.Emit([=](Warp& warp, const Op* next) {
    return DeviceTime() < warp[end][FirstLane(warp.active())] ? warp.GiveWay(next - 1) : next;
  });
}

// A kernel here begins only when the one before it has ended.
void ControlDependents(Form& form) { form.TakeOneOf({"wait", "launch_dependents"}); }

void CountEvent(Form& form) { form.Take("mask"); }

constexpr Opcode kControl[] = {
    {"bra", Branch},        {"brx", BranchByIndex}, {"call", CallFunction},
    {"ret", Return},        {"exit", Exit},         {"trap", Trap},
    {"brkpt", Trap},        {"nanosleep", Sleep},   {"griddepcontrol", ControlDependents},
    {"pmevent", CountEvent}};

}  // namespace

Family ControlFamily() { return kControl; }

}  // namespace mycudart::cpu
