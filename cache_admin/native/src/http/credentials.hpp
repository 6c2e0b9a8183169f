// The user's grid credentials, by the rules of docs/user/credentials.md. hepdeck_backends.credentials follows the same.
#pragma once

#include "http/client.hpp"

namespace hepdeck {

/// By WLCG's rules of discovery. Empty if there is none.
std::string find_bearer_token();
/// An X.509 proxy, or else the user's certificate.
std::optional<ClientCertificate> find_certificate();

}  // namespace hepdeck
