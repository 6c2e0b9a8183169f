#include "plugin/plugin_url.hpp"

#include <unistd.h>

#include <charconv>
#include <filesystem>
#include <sstream>

#include "base/bytes.hpp"
#include "origins/mount_source.hpp"
#include "read/address.hpp"

namespace hepdeck {
namespace {

// RFC 2606 reserves the domain "invalid". XrdCl adds a port to this host.
constexpr std::string_view kPluginUrlPrefix = "root://hepdeck.invalid";

bool is_below(const std::filesystem::path& file, const std::filesystem::path& directory) {
  const std::filesystem::path rest = file.lexically_relative(directory);
  return !rest.empty() && *rest.begin() != "..";
}

// Both the given and the resolved path count: a link on a local disk may lead into a mount, and a link in a mount may
// lead to another that is just as slow.
bool is_mounted(const std::string& path, const std::string& mounts) {
  const std::filesystem::path named = std::filesystem::absolute(path).lexically_normal();
  const std::filesystem::path real = resolved(path);
  std::istringstream list(mounts);
  for (std::string mount; std::getline(list, mount, ':');) {
    if (!mount.empty() && (is_below(named, mount) || is_below(real, resolved(mount)))) return true;
  }
  return false;
}

}  // namespace

bool needs_plugin_url(std::string_view location, const Settings& settings) {
  if (is_http_url(location)) return true;
  const auto path = path_of(location);
  const std::string mounts = settings["HEPDECK_MOUNTS"];
  if (!path || mounts.empty() || !is_mounted(*path, mounts)) return false;
  // A file that is missing or forbidden is left to ROOT, which has its own message for it.
  return access(path->c_str(), R_OK) == 0 || mount_is_down(errno);
}

std::string to_plugin_url(std::string_view location) {
  const auto path = path_of(location);
  std::string url = std::string(kPluginUrlPrefix) + "//";
  for (const char c : path ? std::filesystem::absolute(*path).string() : std::string(location)) {
    url += hex(static_cast<unsigned char>(c)).substr(14);
  }
  return url;
}

bool is_plugin_url(std::string_view url) {
  return url.starts_with(kPluginUrlPrefix) &&
         url.find_first_of(":/", kPluginUrlPrefix.size()) == kPluginUrlPrefix.size();
}

std::string from_plugin_url(std::string_view url) {
  if (!is_plugin_url(url)) return std::string(url);
  url = url.substr(0, url.find('?'));
  url.remove_prefix(url.rfind('/') + 1);
  std::string location;
  for (std::size_t at = 0; at + 2 <= url.size(); at += 2) {
    unsigned char byte = 0;
    std::from_chars(&url[at], &url[at] + 2, byte, 16);
    location += static_cast<char>(byte);
  }
  return location;
}

}  // namespace hepdeck
