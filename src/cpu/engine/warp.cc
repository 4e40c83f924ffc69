#include "cpu/engine/warp.h"

#include <algorithm>
#include <cstring>

#include "symbols/kernel_name.h"

namespace mycudart::cpu {
namespace {

constexpr uint64_t kMostStackBytes = 512 << 10;  // A GPU's limit for a thread's local memory.
constexpr unsigned kDeepestCall = 10'000;

std::string DescribeIndex(const ptx::Extent& index) {
  return Concat("(", index[0], ", ", index[1], ", ", index[2], ")");
}

std::string DescribePosition(const Routine& routine, const Op* op) {
  const ptx::Position& position = routine.positions[op - routine.ops.data()];
  const auto describe = [&](const ptx::SourceLine& source) {
    const auto file = routine.module->files.find(source.file);
    if (file == routine.module->files.end() || source.line == 0) return std::string();
    return Concat(Printable(file->second), ":", source.line);
  };
  const std::string source = describe(position.source);
  const std::string caller = describe(position.inlined_at);
  if (source.empty())
    return Concat("line ", position.line, " of the PTX (-lineinfo gives the source's line)");
  return caller.empty() ? source : Concat(source, ", inlined at ", caller);
}

}  // namespace

Warp::Warp(Block& block, const Launch& launch, unsigned index)
    : block_(&block), stack_limit_(launch.stack_limit), index_(index) {
  const unsigned threads = launch.ThreadsPerBlock() - index * kLanes;
  threads_ = threads >= kLanes ? kAllLanes : kLaneBit[threads] - 1;
  const ptx::Extent& size = launch.block;
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    const unsigned thread = index * kLanes + lane;
    thread_index_[0][lane] = thread % size[0];
    thread_index_[1][lane] = thread / size[0] % size[1];
    thread_index_[2][lane] = thread / size[0] / size[1];
  }
  NewFrame(launch.kernel->entry(), 0);
}

void Warp::Start(const ptx::Extent& block_index, uint64_t block_number, Watcher* watcher) {
  watcher_ = watcher;
  block_number_ = block_number;
  block_index_ = block_index;
  alive_ = threads_;
  Frame& frame = *frames_.front();
  frame.lanes = alive_;
  frame.stack_top.fill(frame.routine->stack_bytes);
  strands_.push_back({alive_, frame.routine->ops.data(), &frame});
}

// Makes its lanes the active ones. Returns its next op, and that of the strand that it may catch up
// with.
std::optional<std::pair<const Op*, const Op*>> Warp::ChooseStrand() {
  const Mask runnable = ~blocked_ & ~gave_way_;
  const Strand* best = nullptr;
  for (const Strand& strand : strands_) {
    if ((strand.lanes & runnable) == 0) continue;
    if (best == nullptr || strand.frame->depth > best->frame->depth ||
        (strand.frame == best->frame && strand.next < best->next)) {
      best = &strand;
    }
  }
  if (best == nullptr) return std::nullopt;

  frame_ = best->frame;
  const Op* const next = best->next;
  const Op* limit = Yield();
  active_ = 0;
  for (Strand& strand : strands_) {
    const Mask lanes = strand.lanes & runnable;
    if (lanes == 0 || strand.frame != frame_) continue;
    if (strand.next != next) {
      limit = std::min(limit, strand.next);
      continue;
    }
    active_ |= lanes;
    strand.lanes &= ~lanes;
  }
  std::erase_if(strands_, [](const Strand& strand) { return strand.lanes == 0; });
  auto* constants = const_cast<Lanes<uint32_t>*>(frame_->routine->constants.data());
  banks_ = {reinterpret_cast<std::byte*>(frame_->registers.data()),
            reinterpret_cast<std::byte*>(constants)};
  return std::pair(next, limit);
}

// This loop is the interpreter.
void Warp::RunStrand(const Op* op, const Op* limit) {
  try {
    while (op < limit) op = op->run(*this, op);
  } catch (Fault& fault) {
    AddThread(fault, fault.lane.value_or(FirstLane(active_)), *frame_, op);
    throw;
  }
  if (op != Yield()) Jump(active_, op);
}

bool Warp::Run() {
  gave_way_ = 0;
  while (const auto strand = ChooseStrand()) RunStrand(strand->first, strand->second);
  return gave_way_ != 0;
}

void Warp::Jump(Mask lanes, const Op* target) { strands_.push_back({lanes, target, frame_}); }

const Op* Warp::Part(Mask taken, const Op* target, const Op* next) {
  Jump(taken, target);
  Jump(active_ & ~taken, next);
  return Yield();
}

const Op* Warp::GiveWay(const Op* next) {
  patience_ = kPatience;
  gave_way_ |= active_;
  Jump(active_, next);
  return Yield();
}

const Op* Warp::Wait(const Op* next) {
  blocked_ |= active_;
  Jump(active_, next);
  return Yield();
}

Mask Warp::Settled(Mask lanes) {
  if (watcher_ != nullptr && lanes != 0) watcher_->LanesMeet(*this, lanes);
  return lanes;
}

const Op* Warp::Meet(Meeting::Rule rule, const Op* next) {
  const Mask settled = Settled(meeting_.Arrive(active_, rule, alive_));
  if (settled == active_) return next;
  Wait(next);
  Release(settled);
  return Yield();
}

const Op* Warp::Exit() {
  alive_ &= ~active_;
  for (Frame* frame = frame_; frame->caller != nullptr; frame = frame->caller)
    LeaveFrame(*frame, active_);
  // Nobody waits for a thread that has ended.
  if (meeting_.waiting != 0) Release(Settled(meeting_.Settle(alive_)));
  return Yield();
}

void Warp::ReserveStack(uint64_t top) {
  if (top <= stack_room_) return;
  if (top > kMostStackBytes) {
    throw Fault(CUDA_ERROR_ILLEGAL_ADDRESS,
                Concat("a thread's stack grew past ", DescribeSize(kMostStackBytes)))
        .As(Fault::Cause::kStack);
  }
  const uint32_t room = std::bit_ceil(std::max<uint64_t>(top, 64));
  std::vector<std::byte> stacks(size_t{room} * kLanes);
  for (unsigned lane = 0; lane < kLanes; ++lane)
    std::copy_n(Stack(lane), stack_room_, &stacks[size_t{lane} * room]);
  stacks_ = std::move(stacks);
  stack_room_ = room;
}

Warp::Frame& Warp::NewFrame(const Routine& routine, uint32_t stack_start) {
  ReserveStack(uint64_t{stack_start} + routine.stack_bytes);
  if (spare_frames_.empty())
    spare_frames_.push_back(frames_.emplace_back(std::make_unique<Frame>()).get());
  Frame& frame = *spare_frames_.back();
  spare_frames_.pop_back();
  frame.routine = &routine;
  frame.stack_start = stack_start;
  const size_t registers = routine.register_bytes / sizeof frame.registers[0];
  if (frame.registers.size() < registers) frame.registers.resize(registers);
  return frame;
}

void Warp::LeaveFrame(Frame& frame, Mask lanes) {
  frame.lanes &= ~lanes;
  if (frame.lanes == 0) spare_frames_.push_back(&frame);
}

void Warp::CopyAreas(Mask lanes, std::span<const StackArea> from, uint32_t from_start,
                     std::span<const StackArea> to, uint32_t to_start) {
  for (size_t i = 0; i < std::min(from.size(), to.size()); ++i) {
    for (const unsigned lane : LanesIn(lanes)) {
      std::copy_n(Stack(lane) + from_start + from[i].offset, std::min(from[i].size, to[i].size),
                  Stack(lane) + to_start + to[i].offset);
    }
  }
}

void Warp::Call(Mask lanes, const Routine& callee, const CallSite& site, const Op* next) {
  if (frame_->depth == kDeepestCall) {
    throw Fault(CUDA_ERROR_ILLEGAL_ADDRESS,
                Concat("calls are nested more than ", WithCommas(kDeepestCall), " deep"))
        .As(Fault::Cause::kStack);
  }
  const uint64_t least_stack = frame_->least_stack + callee.least_stack_bytes;
  if (least_stack > stack_limit_) {
    throw Fault(
        CUDA_ERROR_ILLEGAL_ADDRESS,
        Concat(Count(frame_->depth + 1, "nested call", "nested calls"), " need more than the ",
               Count(stack_limit_, "byte", "bytes"), " of a thread's stack"))
        .As(Fault::Cause::kStack);
  }
  uint32_t start = 0;
  for (const unsigned lane : LanesIn(lanes)) start = std::max(start, StackTop(lane));
  start = (start + callee.stack_alignment - 1) & -callee.stack_alignment;

  // Lanes that come late join those that wait inside the same call, so that they can go on as one.
  Frame* frame = nullptr;
  for (const Strand& strand : strands_) {
    Frame* other = strand.frame;
    while (other->depth > frame_->depth + 1) other = other->caller;
    if (other->caller == frame_ && other->site == &site && other->routine == &callee &&
        other->stack_start == start) {
      frame = other;
    }
  }
  if (frame == nullptr) {
    frame = &NewFrame(callee, start);
    frame->caller = frame_;
    frame->site = &site;
    frame->resume = next;
    frame->depth = frame_->depth + 1;
    frame->least_stack = least_stack;
  }
  frame->lanes |= lanes;
  for (const unsigned lane : LanesIn(lanes)) frame->stack_top[lane] = start + callee.stack_bytes;
  CopyAreas(lanes, site.arguments, frame_->stack_start, callee.parameters, start);
  strands_.push_back({lanes, callee.ops.data(), frame});
}

const Op* Warp::Return() {
  Frame* const caller = frame_->caller;
  if (caller == nullptr) return Exit();
  CopyAreas(active_, frame_->routine->results, frame_->stack_start, frame_->site->results,
            caller->stack_start);
  strands_.push_back({active_, frame_->resume, caller});
  LeaveFrame(*frame_, active_);
  return Yield();
}

void Warp::AddThread(Fault& fault, unsigned lane, const Frame& innermost, const Op* op) const {
  constexpr unsigned kMostFrames = 8;
  fault.spot = {block_number_, index_ * kLanes + lane, innermost.routine, op};
  const ptx::Extent thread = {thread_index_[0][lane], thread_index_[1][lane],
                              thread_index_[2][lane]};
  std::string& text = fault.message;
  text +=
      Concat("\n  by thread ", DescribeIndex(thread), " of block ", DescribeIndex(block_index_));
  for (const Frame* frame = &innermost; frame != nullptr; frame = frame->caller) {
    if (innermost.depth - frame->depth < kMostFrames || frame->caller == nullptr) {
      text += Concat("\n  in ", Printable(symbols::ShortName(std::string(frame->routine->name))),
                     " at ", DescribePosition(*frame->routine, op));
    }
    if (frame->caller != nullptr) op = frame->resume - 1;
  }
}

Fault Warp::EndlessWait() const {
  const Strand& strand = strands_.front();
  const unsigned lane = FirstLane(strand.lanes);
  const char* const wait = (meeting_.waiting & kLaneBit[lane]) != 0
                               ? "a wait for other lanes of the warp"
                               : "a wait at a barrier";
  Fault fault = Fault(CUDA_ERROR_LAUNCH_FAILED,
                      Concat(wait, " can never end, since all other threads of the block wait too"))
                    .As(Fault::Cause::kDeadlock);
  AddThread(fault, lane, *strand.frame, strand.next - 1);
  return fault;
}

}  // namespace mycudart::cpu
