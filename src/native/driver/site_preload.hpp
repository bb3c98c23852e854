#pragma once

namespace tutti::native {

// If a site has preloaded its rules into this process, starts it again without them: they would replace the library's
// algorithms in a measurement, and the simulated library in a run.
void restart_without_site_preload(char** arguments);

}  // namespace tutti::native
