// What the lanes of a warp do together. Each instruction leaves its part at the warp's meeting,
// waits there for its partners, and collects its result.
#include <algorithm>

#include "cpu/instructions/families.h"

namespace mycudart::cpu {
namespace {

// Above the 32 bits of a result, for the instructions that also give a predicate.
constexpr uint64_t kTrueFlag = uint64_t{1} << 32;

// Leaves `value` as each lane's part. With `members` left out, the active lanes meet at once.
void EmitMeeting(Form& form, Meeting::Rule rule, Value value, std::optional<Value> members) {
  const Reg<uint32_t> mask{members.value_or(form.emitter().Constant(0, Width::k32)).slot};
  form.emitter().EmitVectorised([=, is_implicit = !members](Warp& warp, const Op* next) {
    Meeting& meeting = warp.meeting();
    const Mask active = warp.active();
    warp.WithView(value, [&](auto parts) {
      const View<uint32_t> masks = warp[mask];
      const Mask implied = is_implicit ? active : 0;
      MYCUDART_INDEPENDENT_LANES
      for (unsigned lane = 0; lane < kLanes; ++lane) {
        const bool is_active = (active & kLaneBit[lane]) != 0;
        meeting.members[lane] = is_active ? masks[lane] | implied : meeting.members[lane];
        meeting.value[lane] = is_active ? uint64_t{parts[lane]} : meeting.value[lane];
      }
    });
    return warp.Meet(rule, next);
  });
}

// The operand is a register, or one with a predicate.
void EmitCollection(Form& form, const Operand& operand, Type type) {
  const auto collect = [&]<typename T>(Reg<T> out, auto read) {
    form.emitter().EmitVectorised([=](Warp& warp) {
      warp.SetAll(out,
                  [&, &all = warp.meeting().result](unsigned lane) { return read(all[lane]); });
    });
  };
  const auto flag = [](uint64_t result) { return result >= kTrueFlag; };
  const std::span<const Operand> parts = form.Parts(operand);
  if (parts.empty()) form.Fail("has no result");
  if (type != Type::kPred)
    collect(form.Out<uint32_t>(parts[0]), [](uint64_t result) { return result; });
  if (type == Type::kPred || parts.size() > 1) collect(form.Out<bool>(parts.back()), flag);
}

// Takes .sync and its operand, which is the last.
std::optional<Value> TakeMembers(Form& form, size_t other_operands) {
  const bool has_members = form.Take("sync");
  form.ExpectOperands(other_operands + has_members);
  if (!has_members) return std::nullopt;
  return form.Source(form[other_operands], Type::kB32);
}

// A rule under which lanes with the same members get the same result, `kOfGroup(meeting, group)`.
template <auto kOfGroup>
void ForEachGroup(Meeting& meeting, Mask lanes) {
  Mask common = lanes;
  for (const Mask members : meeting.members) common &= members;
  if (common == kAllLanes) return meeting.result.fill(kOfGroup(meeting, kAllLanes));
  Mask group = 0;
  uint64_t result = 0;
  for (const unsigned lane : LanesIn(lanes)) {
    const Mask own = (meeting.members[lane] | kLaneBit[lane]) & lanes;
    if (own != group) result = kOfGroup(meeting, group = own);
    meeting.result[lane] = result;
  }
}

Mask LanesWith(const Meeting& meeting, Mask group, uint64_t value) {
  Mask found = 0;
  for (unsigned lane = 0; lane < kLanes; ++lane)
    found |= Mask{meeting.value[lane] == value} << lane;
  return found & group;
}

// A lane that takes no part has no defined value.
void ShuffleRule(Meeting& meeting, Mask lanes) {
  for (const unsigned lane : LanesIn(lanes)) {
    const bool is_in_range = meeting.source[lane] < kLanes;
    const unsigned source = is_in_range ? meeting.source[lane] : lane;
    const uint64_t value = (lanes & kLaneBit[source]) != 0 ? meeting.value[source] : 0;
    meeting.result[lane] = value | (is_in_range ? kTrueFlag : 0);
  }
}

void Shuffle(Form& form) {
  enum : uint8_t { kUp, kDown, kButterfly, kIndex };
  const unsigned mode = form.TakeOneOf({"up", "down", "bfly", "idx"});
  if (!form.Take("b32")) form.Refuse();
  const std::optional<Value> members = TakeMembers(form, 4);
  form.emitter().EmitVectorised(
      [=, b = form.In<int32_t>(form[2]), c = form.In<int32_t>(form[3])](Warp& warp) {
        const View<int32_t> steps = warp[b], limits = warp[c];
        const Mask active = warp.active();
        Lanes<uint32_t>& sources = warp.meeting().source;
        MYCUDART_INDEPENDENT_LANES
        for (unsigned lane = 0; lane < kLanes; ++lane) {
          const int own = static_cast<int>(lane), step = steps[lane] & 31,
                    segment = limits[lane] >> 8 & 31;
          const int bound = (own & segment) | (limits[lane] & 31 & ~segment);
          const int source = mode == kUp          ? own - step
                             : mode == kDown      ? own + step
                             : mode == kButterfly ? own ^ step
                                                  : (own & segment) | (step & ~segment);
          const bool is_in_range = mode == kUp ? source >= bound : source <= bound;
          const uint32_t fresh = is_in_range ? source : kLanes, old = sources[lane];
          sources[lane] = (active & kLaneBit[lane]) != 0 ? fresh : old;
        }
      });
  EmitMeeting(form, ShuffleRule, form.Source(form[1], Type::kB32), members);
  EmitCollection(form, form[0], Type::kB32);
}

uint64_t Ballot(const Meeting& meeting, Mask group) { return LanesWith(meeting, group, 1); }
uint64_t AllVote(const Meeting& m, Mask group) { return Ballot(m, group) == group ? kTrueFlag : 0; }
uint64_t AnyVotes(const Meeting& m, Mask group) { return Ballot(m, group) != 0 ? kTrueFlag : 0; }
uint64_t AllAgree(const Meeting& meeting, Mask group) {
  return LanesWith(meeting, group, meeting.value[FirstLane(group)]) == group ? group | kTrueFlag
                                                                             : 0;
}

void Vote(Form& form) {
  static constexpr Meeting::Rule kRules[] = {ForEachGroup<Ballot>, ForEachGroup<AllVote>,
                                             ForEachGroup<AnyVotes>, ForEachGroup<AllAgree>};
  const Meeting::Rule rule = kRules[form.TakeOneOf({"ballot", "all", "any", "uni"})];
  const Type type = form.TakeType();
  const std::optional<Value> members = TakeMembers(form, 2);
  EmitMeeting(form, rule, form.Source(form[1], Type::kPred), members);
  EmitCollection(form, form[0], type);
}

void MatchAnyRule(Meeting& meeting, Mask lanes) {
  for (const unsigned lane : LanesIn(lanes))
    meeting.result[lane] = LanesWith(meeting, meeting.members[lane] & lanes, meeting.value[lane]);
}

void Match(Form& form) {
  const Meeting::Rule rule =
      form.TakeOneOf({"any", "all"}) == 0 ? MatchAnyRule : ForEachGroup<AllAgree>;
  const Type type = form.TakeType();
  const std::optional<Value> members = TakeMembers(form, 2);
  EmitMeeting(form, rule, form.Source(form[1], type), members);
  EmitCollection(form, form[0], Type::kB32);
}

template <typename T, typename Operation>
uint64_t Fold(const Meeting& meeting, Mask group) {
  auto result = static_cast<T>(meeting.value[FirstLane(group)]);
  for (const unsigned lane : LanesIn(group & (group - 1)))
    result = Operation()(result, static_cast<T>(meeting.value[lane]));
  return static_cast<uint32_t>(result);
}

void Reduce(Form& form) {
  using Min = decltype(std::ranges::min);
  using Max = decltype(std::ranges::max);
  static constexpr Meeting::Rule kRules[] = {ForEachGroup<Fold<uint32_t, std::plus<>>>,
                                             ForEachGroup<Fold<uint32_t, std::bit_and<>>>,
                                             ForEachGroup<Fold<uint32_t, std::bit_or<>>>,
                                             ForEachGroup<Fold<uint32_t, std::bit_xor<>>>,
                                             ForEachGroup<Fold<uint32_t, Min>>,
                                             ForEachGroup<Fold<uint32_t, Max>>,
                                             ForEachGroup<Fold<int32_t, Min>>,
                                             ForEachGroup<Fold<int32_t, Max>>};
  const unsigned operation = form.TakeOneOf({"add", "and", "or", "xor", "min", "max"});
  const bool is_signed = form.TakeOneOf({"s32", "u32", "b32"}) == 0;
  const std::optional<Value> members = TakeMembers(form, 2);
  EmitMeeting(form, kRules[is_signed && operation >= 4 ? operation + 2 : operation],
              form.Source(form[1], Type::kB32), members);
  EmitCollection(form, form[0], Type::kB32);
}

void ElectRule(Meeting& meeting, Mask lanes) {
  for (const unsigned lane : LanesIn(lanes)) {
    const unsigned leader = FirstLane((meeting.members[lane] | kLaneBit[lane]) & lanes);
    meeting.result[lane] = leader | (leader == lane ? kTrueFlag : 0);
  }
}

void Elect(Form& form) {
  EmitMeeting(form, ElectRule, form.emitter().Constant(0, Width::k32), TakeMembers(form, 1));
  EmitCollection(form, form[0], Type::kB32);
}

void ActiveMask(Form& form) {
  form.TakeType();
  form.Emit([out = form.Out<uint32_t>(form[0])](Warp& warp) {
    warp.SetAll(out, [active = warp.active()](unsigned) { return active; });
  });
}

constexpr Opcode kCollectives[] = {{"shfl", Shuffle}, {"vote", Vote},   {"match", Match},
                                   {"redux", Reduce}, {"elect", Elect}, {"activemask", ActiveMask}};

}  // namespace

void EmitWarpSync(Form& form, Value members) {
  EmitMeeting(form, [](Meeting&, Mask) {}, members, members);
}

Family CollectiveFamily() { return kCollectives; }

}  // namespace mycudart::cpu
