#include "xcache/target.hpp"

#include <algorithm>
#include <climits>
#include <sstream>

#include "read/address.hpp"

namespace hepdeck::xcache {
namespace {

constexpr std::string_view kInfoSuffix = ".cinfo";
// XRootD's own buffers for a path with a URL in front of it start at twice this.
constexpr std::size_t kLongestPath = 1024;

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

// Whether a part of a path is an ordinary name at the XCache: not another directory, a metadata file, or a further URL.
bool is_plain(const std::string& name) {
  return name != "." && name != ".." && !name.ends_with(kInfoSuffix) && !name.ends_with(':') &&
         name.size() + kInfoSuffix.size() <= NAME_MAX &&
         std::ranges::none_of(name, [](unsigned char c) { return c < ' '; });
}

std::optional<std::string> stored_path(const std::string& path) {
  const auto names = split(path, '/');
  if (names.empty() || path.size() > kLongestPath || !std::ranges::all_of(names, is_plain)) return std::nullopt;
  if (names.front() == "pfc-stats" || names.front() == "xrdpfc_command") return std::nullopt;
  std::string stored;
  for (const std::string& name : names) stored.append("/").append(name);
  return stored;
}

}  // namespace

Config Config::from(const Settings& settings) {
  return {.url = settings["HEPDECK_XCACHE"],
          .origins = split(settings["HEPDECK_XCACHE_ORIGINS"], '\n'),
          .forwarding = settings["HEPDECK_XCACHE_FORWARDING"],
          .directory = settings["HEPDECK_XCACHE_DIRECTORY"]};
}

std::optional<OriginLocation> OriginLocation::of(const std::string& url, const Config& config) {
  const auto address = address_of(url);
  // An XCache knows a file by its path alone, and ignores a query that chooses content.
  if (!address || address->find('?') != std::string::npos) return std::nullopt;
  const bool secure = url.substr(0, url.find(':')).ends_with('s');
  if (secure && !config.url.starts_with("roots:")) return std::nullopt;

  const std::size_t host = address->find("://") + 3;
  const std::size_t slash = address->find('/', host);
  const std::string server = address->substr(host, slash - host);
  // After a single slash, the path is relative to a place that only the origin knows.
  const auto path = address->substr(slash).starts_with("//") ? stored_path(address->substr(slash)) : std::nullopt;
  if (!path || config.url.ends_with("://" + server)) return std::nullopt;

  const std::string location = server + '/' + *path;
  const bool listed = std::ranges::any_of(config.origins, [&](const std::string& origin) {
    return location.starts_with(origin.substr(origin.find("://") + 3));
  });
  if (!listed && !config.origins.empty()) return std::nullopt;
  return OriginLocation{.scheme = secure ? "roots" : "root", .server = server, .path = *path, .listed = listed};
}

std::optional<Target> Target::of(const OriginLocation& origin_location, const Config& config, std::string_view proxy) {
  const bool configured = !config.forwarding.empty();
  if (configured ? config.forwarding == "yes" : proxy.starts_with('=')) {
    return Target{
        .url = config.url + "//" + origin_location.scheme + "://" + origin_location.server + '/' + origin_location.path,
        .path = origin_location.path,
        .exclusive = origin_location.listed};
  }
  const bool same = address_of("root://" + std::string(proxy) + "/") == "root://" + origin_location.server + '/';
  // A listed origin may be the server's own under another name, or the list may be wrong.
  if (!same && !origin_location.listed) return std::nullopt;
  return Target{
      .url = config.url + '/' + origin_location.path, .path = origin_location.path, .exclusive = same || configured};
}

}  // namespace hepdeck::xcache
