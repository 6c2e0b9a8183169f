#include "read/address.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <vector>

#include "base/hash.hpp"

namespace hepdeck {
namespace {

using namespace std::string_view_literals;
constexpr auto kNone = std::string_view::npos;

constexpr std::array kSchemes{"root://"sv, "roots://"sv, "xroot://"sv, "xroots://"sv};

// Each scheme of an http URL, and what is sent in its place. The first that matches counts.
constexpr std::array kHttpSchemes{
    std::pair{"http://"sv, "http://"sv},
    std::pair{"https://"sv, "https://"sv},
    std::pair{"dav://"sv, "http://"sv},
    std::pair{"davs://"sv, "https://"sv},
    std::pair{"pelican://"sv, "pelican://"sv},
    std::pair{"osdf:///"sv, "pelican://osg-htc.org/"sv},
    std::pair{"osdf://"sv, "pelican://osg-htc.org/"sv},
};

// These parameters are credentials or routing hints. Any other might choose content: to hash one needlessly costs a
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

// A forwarding proxy carries a second URL in its path, so user information is removed after every "://".
std::string without_user_info(std::string_view location) {
  std::string result(location);
  for (std::size_t at = result.find("://"); at != kNone; at = result.find("://", at)) {
    at += 3;
    const std::size_t sign = std::string_view(result).substr(at, result.find('/', at) - at).rfind('@');
    if (sign != kNone) result.erase(at, sign + 1);
  }
  return result;
}

// Returns "?" and a hash of the parameters that may choose content, or an empty string if there are none.
std::string content_choice(std::vector<std::string_view> parameters) {
  std::erase_if(parameters, [](std::string_view parameter) { return !chooses_content(parameter); });
  if (parameters.empty()) return "";
  std::ranges::stable_sort(parameters, {}, name_of);
  std::string query;
  for (const std::string_view parameter : parameters) query.append(parameter).append("&");
  return '?' + hex(hash128(bytes_of(query)));
}

std::string with_port(const std::string& host, std::string_view port) {
  return lower(host.ends_with(']') || host.find(':') == kNone ? (host + ':').append(port) : host);
}

std::optional<std::string> xrootd_address(std::string_view url) {
  const std::size_t question = std::min(url.find('?'), url.size());
  const std::string location = without_user_info(url.substr(0, question));
  const std::size_t host_start = location.find("://") + 3;
  const std::size_t path_start = location.find('/', host_start);
  if (path_start == kNone) return std::nullopt;
  const auto parameters = parameters_of(url.substr(question));
  if (is_third_party_copy(url)) return std::nullopt;
  return "root://" + with_port(location.substr(host_start, path_start - host_start), "1094") +
         location.substr(path_start) + content_choice(parameters);
}

std::string http_address(std::string_view url) {
  const std::string requested = as_requested(url);
  const std::size_t question = std::min(requested.find('?'), requested.size());
  const std::string location = without_user_info(std::string_view(requested).substr(0, question));
  const std::size_t path_start = location.find('/', location.find("://") + 3);
  return server_of(location) + (path_start == kNone ? "/" : location.substr(path_start)) +
         content_choice(parameters_of(std::string_view(requested).substr(question)));
}

}  // namespace

bool is_xrootd_url(std::string_view url) {
  return std::ranges::any_of(kSchemes, [&](std::string_view scheme) { return url.starts_with(scheme); });
}

bool is_third_party_copy(std::string_view url) {
  const auto parameters = parameters_of(url.substr(std::min(url.find('?'), url.size())));
  return std::ranges::any_of(parameters, [](std::string_view parameter) { return parameter.starts_with("tpc."); });
}

bool is_http_url(std::string_view url) {
  return std::ranges::any_of(kHttpSchemes, [&](const auto& scheme) { return url.starts_with(scheme.first); });
}

std::string as_requested(std::string_view url) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string result;
  for (const auto& [typed, sent] : kHttpSchemes) {
    if (!result.empty() || !url.starts_with(typed)) continue;
    result = sent;
    url.remove_prefix(typed.size());
  }
  for (const char c : url.substr(0, url.find('#'))) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte > ' ' && byte < 0x7f) {
      result += c;
    } else {
      result += {'%', kDigits[byte >> 4U], kDigits[byte & 0xfU]};
    }
  }
  return result;
}

std::string server_of(std::string_view url) {
  const std::size_t start = url.find("://") + 3;
  std::string host(url.substr(start, url.find_first_of("/?#", start) - start));
  host.erase(0, host.rfind('@') + 1);
  return lower(url.substr(0, start)) + with_port(host, url.starts_with("http:") ? "80" : "443");
}

std::optional<std::string> path_of(std::string_view location) {
  for (const std::string_view prefix : {"file://localhost/"sv, "file:///"sv}) {
    if (location.starts_with(prefix)) return std::string(location.substr(prefix.size() - 1));
  }
  if (location.empty() || location.find("://") != kNone) return std::nullopt;
  return std::string(location.substr(location.starts_with("file:") ? 5 : 0));
}

std::string resolved(const std::string& path) {
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(path, error);
  const std::filesystem::path real = std::filesystem::weakly_canonical(absolute, error);
  return error ? absolute.lexically_normal() : real;
}

std::optional<std::string> address_of(std::string_view url) {
  if (const auto path = path_of(url)) {
    return path->starts_with('/') ? std::optional(resolved(*path)) : std::nullopt;
  }
  // EOS accepts a token in place of the path.
  if (url.substr(0, url.find('?')).find("zteos64") != kNone) return std::nullopt;
  if (is_http_url(url)) return http_address(url);
  return is_xrootd_url(url) ? xrootd_address(url) : std::nullopt;
}

}  // namespace hepdeck
