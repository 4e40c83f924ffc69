// The calls by which launches are seen to finish.
#pragma once

namespace mycudart::layers::history {

void WatchWaits();

}  // namespace mycudart::layers::history
