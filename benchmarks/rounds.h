// What the benchmarks share: rounds of launches, in which each contender takes a turn.
#pragma once
#include <benchmark/benchmark.h>
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

#include "contender.h"

// Few enough that the driver's queue never fills, and so the GPU never sets the pace.
constexpr int kLaunchesInRound = 200;

inline const Contender* LoadContender(const char* file) {
  const auto path = std::filesystem::read_symlink("/proc/self/exe").replace_filename(file);
  void* plugin = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (plugin == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    return nullptr;
  }
  return reinterpret_cast<decltype(&GetContender)>(dlsym(plugin, "GetContender"))();
}

inline double NanosecondsPerLaunch(const std::function<void()>& launch_all) {
  const auto start = std::chrono::steady_clock::now();
  launch_all();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start)
             .count() /
         kLaunchesInRound;
}

inline double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Each iteration is a round, in a random order. Returns what `turn` measured, by contender.
inline std::vector<std::vector<double>> PlayRounds(benchmark::State& state, size_t contenders,
                                                   const std::function<double(size_t)>& turn) {
  std::vector<std::vector<double>> times(contenders);
  std::vector<size_t> order(contenders);
  std::iota(order.begin(), order.end(), 0);
  for (const size_t warm_up : order) turn(warm_up);
  std::mt19937 random(1);
  while (state.KeepRunning()) {
    std::ranges::shuffle(order, random);
    for (const size_t i : order) times[i].push_back(turn(i));
  }
  return times;
}
