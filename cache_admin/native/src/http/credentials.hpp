// Finding the user's grid credentials, by the rules of docs/user/credentials.md. `hepdeck_backends.credentials` follows
// the same rules.
#pragma once

#include "http/messages.hpp"

namespace hepdeck {

/// Returns the bearer token that WLCG's discovery rules find, or an empty string.
std::string find_bearer_token();
/// Returns the user's X.509 proxy, or else their certificate.
std::optional<ClientCertificate> find_certificate();

}  // namespace hepdeck
