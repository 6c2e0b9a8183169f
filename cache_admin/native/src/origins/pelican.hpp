// Finding the HTTP server of a Pelican federation, such as the Open Science Data Federation.
#pragma once

#include "xrdcl/calls.hpp"

namespace hepdeck {

/// Gives `then` the URL at the federation's director for a pelican:// or osdf:// URL, and any other URL as it is.
void find_director(const std::string& url, const std::function<void(const Status&, const std::string&)>& then);

}  // namespace hepdeck
