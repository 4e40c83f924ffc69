#include "bench/rounds.h"

#include <alloca.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <stdexcept>

namespace mycudart::bench {
namespace {

// Where the stack lies in its page is drawn once for a process, so no interval would show it if
// that place favoured a contender. Each turn therefore draws again.
[[gnu::noinline]] double PlayDeeper(const Player& player, size_t bytes) {
  volatile char* padding = static_cast<char*>(alloca(bytes + 1));
  *padding = 0;
  return player();
}

}  // namespace

std::vector<Samples> PlayRounds(const std::vector<Player>& players, int rounds) {
  std::vector<Samples> samples(players.size());
  std::vector<size_t> order(players.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(1);
  for (int round = -1; round < rounds; ++round) {
    std::ranges::shuffle(order, random);
    for (const size_t i : order) {
      if (!players[i]) continue;
      const double sample = PlayDeeper(players[i], random() % 4096);
      if (sample < 0) throw std::runtime_error("a CUDA call failed");
      if (round >= 0) samples[i].push_back(sample);
    }
  }
  return samples;
}

double Median(Samples samples) {
  const auto upper = samples.begin() + std::ssize(samples) / 2;
  std::ranges::nth_element(samples, upper);
  return samples.size() % 2 != 0 ? *upper
                                 : (*upper + *std::max_element(samples.begin(), upper)) / 2;
}

Ratio Compare(const Samples& ours, const Samples& theirs, const Samples& floor) {
  std::vector<size_t> rounds(ours.size());
  const auto median = [&](const Samples& all) {
    Samples drawn(rounds.size());
    // The floor is taken off in each round, since the host's speed drifts by more than is left.
    std::ranges::transform(rounds, drawn.begin(), [&](size_t round) {
      return all[round] - (floor.empty() ? 0 : floor[round]);
    });
    return Median(std::move(drawn));
  };
  const auto ratio = [&] { return median(ours) / median(theirs); };
  std::iota(rounds.begin(), rounds.end(), 0);
  const double value = ratio();

  std::mt19937 random(1);
  Samples ratios(1000);
  for (double& drawn : ratios) {
    std::ranges::generate(rounds, [&] { return random() % ours.size(); });
    drawn = ratio();
  }
  std::ranges::sort(ratios);
  return {value, ratios[25], ratios[974]};
}

}  // namespace mycudart::bench
