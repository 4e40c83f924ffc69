// A fault in the program's buffer belongs to the thread that asked for the copy: its handler may
// use that thread's variables, or jump out. So a copy that may fault is left to the driver.
#pragma once
#include "layers/staging/transfer.h"

namespace mycudart::layers::staging {

// False if the buffer is accessible, or if a fault would end the process on any thread.
bool MayReachFaultHandler(const Transfer& transfer);

// Takes the page faults of a download ahead of it, if its memory is untouched.
void PrepareDestination(const Transfer& transfer, int helpers);

}  // namespace mycudart::layers::staging
