#include "http/credentials.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <filesystem>

#include "base/disk.hpp"
#include "base/text.hpp"

namespace hepdeck {
namespace {

constexpr std::string_view kBase64Url = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
constexpr off_t kLargestCredential = 1'000'000;

enum class PathKind : std::uint8_t { kNamed, kDefault };
enum class Found : std::uint8_t { kMissing, kUnusable, kFile };

struct CredentialFile {
  Found found = Found::kUnusable;
  /// The file's text, without surrounding white space.
  std::string content{};
};

// A default path must belong to this user, since anyone can put a file, a link or a pipe in /tmp.
CredentialFile read_credential(const std::string& path, PathKind kind) {
  const auto link = status_of(path);
  if (!link) return {.found = errno == ENOENT || errno == ENOTDIR ? Found::kMissing : Found::kUnusable};
  std::error_code ignored;
  const Descriptor file(S_ISLNK(link->st_mode) ? std::filesystem::canonical(path, ignored).string() : path, O_RDONLY);
  const auto status = file.status();
  if (!status || !S_ISREG(status->st_mode) || status->st_size > kLargestCredential) return {};
  if (kind == PathKind::kDefault && (link->st_uid != geteuid() || status->st_uid != geteuid())) return {};
  std::string content(static_cast<std::size_t>(status->st_size), '\0');
  if (!file.read(0, std::as_writable_bytes(std::span(content)))) return {};
  return {.found = Found::kFile, .content = trimmed(content)};
}

// A token is one word of ASCII. Anything else may be some other secret, or would break the request's header.
std::string if_token(const std::string& text) {
  return std::ranges::all_of(text, [](char letter) { return letter >= '!' && letter <= '~'; }) ? text : "";
}

// Returns the claims of a JWT, as JSON. For another kind of token the result is meaningless.
std::string claims_of(std::string_view token) {
  std::string claims;
  unsigned bits = 0;
  unsigned count = 0;
  for (const char letter : token.substr(std::min(token.find('.'), token.size() - 1) + 1)) {
    const std::size_t value = kBase64Url.find(letter);
    if (value == std::string_view::npos) break;
    bits = (bits << 6U) | static_cast<unsigned>(value);
    count += 6;
    if (count < 8) continue;
    count -= 8;
    claims += static_cast<char>(bits >> count);
  }
  return claims;
}

bool has_expired(const std::string& token) {
  constexpr std::string_view kKey = R"("exp":)";
  std::string claims = token.empty() ? "" : claims_of(token);
  std::erase_if(claims, [](char letter) { return kWhiteSpace.find(letter) != std::string_view::npos; });
  const std::size_t key = claims.find(kKey);
  if (key == std::string::npos) return false;
  const std::string rest = claims.substr(key + kKey.size());
  char* end = nullptr;
  const long long expires = std::strtoll(rest.c_str(), &end, 10);
  return end != rest.c_str() && expires >= 0 && expires < std::time(nullptr);
}

std::string token_in_files() {
  if (const std::string named = environment_variable("BEARER_TOKEN_FILE"); !named.empty()) {
    const CredentialFile file = read_credential(named, PathKind::kNamed);
    // Only a blank file is skipped. If the token that the user chose is gone, another must not be sent in its place.
    if (file.found != Found::kFile || !file.content.empty()) return if_token(file.content);
  }
  for (const std::string& directory : {environment_variable("XDG_RUNTIME_DIR"), std::string("/tmp")}) {
    if (directory.empty()) continue;
    const CredentialFile file = read_credential(directory + "/bt_u" + std::to_string(geteuid()), PathKind::kDefault);
    if (file.found == Found::kUnusable || !file.content.empty()) return if_token(file.content);
  }
  return "";
}

bool has_content(const std::string& path, PathKind kind) { return !read_credential(path, kind).content.empty(); }

}  // namespace

std::string find_bearer_token() {
  const std::string given = trimmed(environment_variable("BEARER_TOKEN"));
  if (given.empty()) return token_in_files();
  // A variable of a running process cannot be renewed, so a token file replaces an expired BEARER_TOKEN.
  const std::string renewed = has_expired(given) ? token_in_files() : "";
  return renewed.empty() ? if_token(given) : renewed;
}

std::optional<ClientCertificate> find_certificate() {
  const std::string named = environment_variable("X509_USER_PROXY");
  const std::string proxy = named.empty() ? "/tmp/x509up_u" + std::to_string(geteuid()) : named;
  if (has_content(proxy, named.empty() ? PathKind::kDefault : PathKind::kNamed)) {
    return ClientCertificate{.certificate = proxy, .key = proxy};
  }
  ClientCertificate own{.certificate = environment_variable("X509_USER_CERT"),
                        .key = environment_variable("X509_USER_KEY")};
  const bool has_own = has_content(own.certificate, PathKind::kNamed) && has_content(own.key, PathKind::kNamed);
  return has_own ? std::optional(own) : std::nullopt;
}

}  // namespace hepdeck
