// Only the static runtime has this file.
#include "layers/history/storage.h"

// As a variable, it goes away with a plug-in that is unloaded. A shared library is never unloaded,
// and would take this much address space from every process that it is preloaded into.
alignas(4096) constinit mycudart::journal::Journal
    mycudart::layers::history::internal::built_in_journal{};
