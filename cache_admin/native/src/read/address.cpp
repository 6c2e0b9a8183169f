#include "read/address.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/hash.hpp"

namespace hepdeck {
namespace {

using namespace std::string_view_literals;
constexpr auto kNone = std::string_view::npos;

constexpr std::array kSchemes{"root://"sv, "roots://"sv, "xroot://"sv, "xroots://"sv};

// Credentials, and hints about the route. Any other parameter might choose content: to hash one needlessly costs a
// miss, while to leave one out could mix up two files.
constexpr std::array kIgnoredNames{
    "authz"sv,  "authorization"sv, "token"sv,  "access_token"sv, "bearer_token"sv, "xrdhttptk"sv,      "password"sv,
    "secret"sv, "signature"sv,     "sig"sv,    "expires"sv,      "policy"sv,       "awsaccesskeyid"sv, "key-pair-id"sv,
    "tried"sv,  "triedrc"sv,       "remote"sv, "eos.app"sv,      "eos.ruid"sv,     "eos.rgid"sv,       "cachesz"sv,
};
constexpr std::array kIgnoredPrefixes{"xrd."sv, "xrdcl."sv, "x-amz-"sv, "x-goog-"sv, "cap."sv, "scitag."sv};

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::string_view name_of(std::string_view parameter) { return parameter.substr(0, parameter.find('=')); }

bool chooses_content(std::string_view parameter) {
  const std::string name = lower(name_of(parameter));
  if (name == "xrdcl.unzip") return true;
  return !name.empty() && std::ranges::find(kIgnoredNames, name) == kIgnoredNames.end() &&
         std::ranges::none_of(kIgnoredPrefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

// Tools that add a token to a URL do not always notice that it has a query, so "?" separates parameters too.
std::vector<std::string_view> parameters_of(std::string_view query) {
  std::vector<std::string_view> parameters;
  while (!query.empty()) {
    const std::size_t end = std::min(query.find_first_of("&?"), query.size());
    parameters.push_back(query.substr(0, end));
    query.remove_prefix(std::min(end + 1, query.size()));
  }
  return parameters;
}

// A forwarding proxy carries a second URL in its path, so this looks after every "://".
std::string without_user_info(std::string_view location) {
  std::string result(location);
  for (std::size_t at = result.find("://"); at != kNone; at = result.find("://", at)) {
    at += 3;
    const std::size_t sign = std::string_view(result).substr(at, result.find('/', at) - at).rfind('@');
    if (sign != kNone) result.erase(at, sign + 1);
  }
  return result;
}

}  // namespace

bool is_xrootd_url(std::string_view url) {
  return std::ranges::any_of(kSchemes, [&](std::string_view scheme) { return url.starts_with(scheme); });
}

std::optional<std::string> address_of(std::string_view url) {
  if (!is_xrootd_url(url)) return std::nullopt;
  const std::size_t question = std::min(url.find('?'), url.size());
  const std::string location = without_user_info(url.substr(0, question));
  const std::size_t host_start = location.find("://") + 3;
  const std::size_t path_start = location.find('/', host_start);
  // EOS accepts a token in place of the path.
  if (path_start == kNone || location.find("zteos64:") != kNone) return std::nullopt;

  std::string host = lower(location.substr(host_start, path_start - host_start));
  if (host.ends_with(']') || host.find(':') == kNone) host += ":1094";
  std::string address = "root://" + host + location.substr(path_start);

  auto parameters = parameters_of(url.substr(question));
  // A third-party copy opens its source only to hand over a key, and may not read it.
  if (std::ranges::any_of(parameters, [](std::string_view p) { return p.starts_with("tpc."); })) return std::nullopt;
  std::erase_if(parameters, [](std::string_view parameter) { return !chooses_content(parameter); });
  if (parameters.empty()) return address;

  std::ranges::stable_sort(parameters, {}, name_of);
  std::string query;
  for (const std::string_view parameter : parameters) query.append(parameter).append("&");
  return address + '?' + hex(hash128(bytes_of(query)));
}

}  // namespace hepdeck
