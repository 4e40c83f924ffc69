// Only the static runtime has this file.
#include "layers/tracker/storage.h"

// As a variable, it goes away with a plug-in that is unloaded. A shared library is never unloaded,
// and would take this much address space from every process that it is preloaded into.
alignas(4096) constinit mycudart::journal::Journal
    mycudart::layers::tracker::internal::built_in_journal{};
