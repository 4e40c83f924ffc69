// Rounds in which each contender takes a turn, and what is made of their times.
#pragma once
#include <functional>
#include <vector>

namespace mycudart::bench {

// Plays a turn, and returns what it measured.
using Player = std::function<double()>;
using Samples = std::vector<double>;  // By round.

// Each round has a random order, and one that is not counted comes first. A null player gets no
// samples. Throws std::runtime_error if a turn fails.
std::vector<Samples> PlayRounds(const std::vector<Player>& players, int rounds);

double Median(Samples samples);

struct Ratio {
  double value = 0;
  double low = 0;  // With `high`, a 95% interval, from drawing the rounds again at random.
  double high = 0;
};

// Of the medians. If there is a floor, of the medians of what the two add to it in a round.
Ratio Compare(const Samples& ours, const Samples& theirs, const Samples& floor = {});

}  // namespace mycudart::bench
