#include "cpu/compiler/special.h"

#include "cpu/engine/block.h"

namespace mycudart::cpu {
namespace {

using OfWarp = uint64_t (*)(Warp& warp, unsigned axis);
using OfLane = uint32_t (*)(unsigned lane);

uint64_t Nanoseconds(Warp& warp, unsigned /*axis*/) {
  warp.NotePoll();
  return DeviceTime();
}

template <uint64_t kValue>
uint64_t Always(Warp& /*warp*/, unsigned /*axis*/) {
  return kValue;
}

const Launch& LaunchOf(const Warp& warp) { return warp.block().launch(); }
uint64_t BlockIndex(Warp& warp, unsigned axis) { return warp.block().index()[axis]; }
uint64_t GridSize(Warp& warp, unsigned axis) { return LaunchOf(warp).grid[axis]; }

constexpr std::pair<std::string_view, OfWarp> kOfWarp[] = {
    {"%ctaid", BlockIndex},
    {"%nctaid", GridSize},
    {"%ntid", [](Warp& w, unsigned axis) -> uint64_t { return LaunchOf(w).block[axis]; }},
    {"%warpid", [](Warp& w, unsigned) -> uint64_t { return w.index(); }},
    {"%nwarpid", Always<64>},
    {"%smid", [](Warp& w, unsigned) { return w.block().number() % kMultiprocessors; }},
    {"%nsmid", Always<kMultiprocessors>},
    {"%gridid", [](Warp& w, unsigned) { return w.block().grid().id; }},
    {"%clock", Nanoseconds},
    {"%clock64", Nanoseconds},
    {"%clock_hi", [](Warp& w, unsigned) { return Nanoseconds(w, 0) >> 32; }},
    {"%globaltimer", Nanoseconds},
    {"%globaltimer_lo", Nanoseconds},
    {"%globaltimer_hi", [](Warp& w, unsigned) { return Nanoseconds(w, 0) >> 32; }},
    {"%envreg1", [](Warp& w, unsigned) { return w.block().grid().workspace >> 32; }},
    {"%envreg2", [](Warp& w, unsigned) { return w.block().grid().workspace; }},
    {"%dynamic_smem_size",
     [](Warp& w, unsigned) -> uint64_t { return LaunchOf(w).dynamic_shared_bytes; }},
    {"%total_smem_size",
     [](Warp& w, unsigned) -> uint64_t {
       return w.block().shared().size() - kReservedSharedBytes;
     }},
    {"%reserved_smem_offset_begin", Always<0>},
    {"%reserved_smem_offset_end", Always<kReservedSharedBytes>},
    {"%reserved_smem_offset_cap", Always<kReservedSharedBytes>},
    {"%reserved_smem_offset_0", Always<0>},
    {"%reserved_smem_offset_1", Always<256>},
    // A launch without clusters has one block in each.
    {"%clusterid", BlockIndex},
    {"%nclusterid", GridSize},
    {"%cluster_ctaid", Always<0>},
    {"%cluster_nctaid", Always<1>},
    {"%cluster_ctarank", Always<0>},
    {"%cluster_nctarank", Always<1>},
    {"%is_explicit_cluster", Always<0>},
};

constexpr std::pair<std::string_view, OfLane> kOfLane[] = {
    {"%laneid", [](unsigned lane) { return lane; }},
    {"%lanemask_eq", [](unsigned lane) { return kLaneBit[lane]; }},
    {"%lanemask_lt", [](unsigned lane) { return kLaneBit[lane] - 1; }},
    {"%lanemask_le", [](unsigned lane) { return 2 * kLaneBit[lane] - 1; }},
    {"%lanemask_gt", [](unsigned lane) { return -(2 * kLaneBit[lane]); }},
    {"%lanemask_ge", [](unsigned lane) { return -kLaneBit[lane]; }},
};

template <typename T>
void EmitBroadcast(Slot out, OfWarp read, unsigned axis, Emitter& emitter) {
  emitter.EmitVectorised([=](Warp& warp) {
    warp.SetAll(Reg<T>{out},
                [value = static_cast<T>(read(warp, axis))](unsigned) { return value; });
  });
}

}  // namespace

bool EmitSpecialRegister(std::string_view name, Value out, Emitter& emitter) {
  unsigned axis = 0;
  if (name.ends_with(".x") || name.ends_with(".y") || name.ends_with(".z")) {
    axis = name.back() - 'x';
    name.remove_suffix(2);
  }
  if (name == "%tid" && out.width == Width::k32) {
    emitter.EmitVectorised([=](Warp& warp) {
      warp.SetAll(Reg<uint32_t>{out.slot},
                  [&index = warp.thread_index(axis)](unsigned lane) { return index[lane]; });
    });
    return true;
  }
  for (const auto& [known, read] : kOfWarp) {
    if (known != name) continue;
    if (out.width == Width::k32) EmitBroadcast<uint32_t>(out.slot, read, axis, emitter);
    if (out.width == Width::k64) EmitBroadcast<uint64_t>(out.slot, read, axis, emitter);
    if (out.width == Width::kPredicate) EmitBroadcast<bool>(out.slot, read, axis, emitter);
    return true;
  }
  for (const auto& [known, read] : kOfLane) {
    if (known != name) continue;
    emitter.Emit([out, read = read](Warp& warp) {
      for (const unsigned lane : LanesIn(warp.active())) warp.Set(out, lane, read(lane));
    });
    return true;
  }
  return false;
}

}  // namespace mycudart::cpu
