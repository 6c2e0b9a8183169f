// The user's grid credentials, from the places where ROOT's own HTTP client looks.
#pragma once

#include "http/client.hpp"

namespace hepdeck {

/// By WLCG's rules of discovery. Empty if there is none.
std::string find_bearer_token();
/// An X.509 proxy, or else the user's certificate.
std::optional<ClientCertificate> find_certificate();

}  // namespace hepdeck
