// CUDA_MODULE_LOADING=EAGER: every fat binary is loaded as soon as there is a context, so that no
// later launch has to wait for running kernels while its module loads.
#pragma once

namespace mycudart {

void BeginEagerLoading();

// To be called after a fat binary has been registered.
void NoteNewFatBinary();

// Loads the fat binaries that are waiting, if any are and this thread has a context. One that fails
// to load harms no other, and says nothing until it is used.
void LoadEagerly();

}  // namespace mycudart
