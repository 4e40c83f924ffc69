// Cubins and PTX outside a container, where no entry's header says what they are for.
#pragma once
#include "image/container.h"

namespace mycudart::image {

bool StartsWithPtx(Bytes bytes);
bool StartsWithCubin(Bytes bytes);

// The entry that a container would have for the image, but for `whole`. These throw Malformed.
Entry DescribeCubin(Bytes cubin);
Entry DescribePtx(Bytes ptx);

}  // namespace mycudart::image
