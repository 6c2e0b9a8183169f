#include "http/credentials.hpp"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace hepdeck {
namespace {

std::string first_word(std::istream&& text) {  // NOLINT(cppcoreguidelines-rvalue-reference-param-not-moved)
  std::string word;
  text >> word;
  return word;
}

std::string from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_readable(const std::string& path) { return access(path.c_str(), R_OK) == 0; }

}  // namespace

std::string find_bearer_token() {
  std::string token = first_word(std::istringstream(from_environment("BEARER_TOKEN")));
  const std::string name = "/bt_u" + std::to_string(geteuid());
  const std::string runtime = from_environment("XDG_RUNTIME_DIR");
  for (const std::string& path :
       {from_environment("BEARER_TOKEN_FILE"), runtime.empty() ? "" : runtime + name, "/tmp" + name}) {
    if (token.empty()) token = first_word(std::ifstream(path));
  }
  return token;
}

std::optional<ClientCertificate> find_certificate() {
  std::string proxy = from_environment("X509_USER_PROXY");
  if (proxy.empty()) proxy = "/tmp/x509up_u" + std::to_string(geteuid());
  if (is_readable(proxy)) return ClientCertificate{.certificate = proxy, .key = proxy};
  ClientCertificate own{.certificate = from_environment("X509_USER_CERT"), .key = from_environment("X509_USER_KEY")};
  return is_readable(own.certificate) && is_readable(own.key) ? std::optional(own) : std::nullopt;
}

}  // namespace hepdeck
