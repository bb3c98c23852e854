#pragma once

#include <string>

// A site may preload Tutti into all jobs, with no `tutti exec`. Their users have not asked for it, so it then keeps
// quiet, and never fails a job.
namespace tutti::native {

bool is_preloaded_by_site();

// $TUTTI_RULES, or else the installation's etc/tutti/rules.toml.
std::string site_selector();

}  // namespace tutti::native
