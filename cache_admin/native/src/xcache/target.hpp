// Which files an XCache can safely serve, and under which URL.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "read/settings.hpp"

namespace hepdeck::xcache {

/// The settings that `hepdeck_cache.xcache.tier` has checked and passed on.
struct Config {
  /// The XCache's URL, as root://host:port.
  std::string url;
  /// Each origin is root://host:port//directory/. No two servers share a path.
  std::vector<std::string> origins;
  /// Whether the XCache forwards: "yes", "no", or empty if the server must be asked.
  std::string forwarding;
  std::string directory;

  static Config from(const Settings& settings);
};

/// Where a file lies at its origin.
struct OriginLocation {
  std::string scheme;
  /// The origin's host:port.
  std::string server;
  /// The path in the form in which the XCache stores it.
  std::string path;
  bool listed = false;

  /// Returns nothing if the XCache must not be asked for `url`, whether it forwards or not.
  static std::optional<OriginLocation> of(const std::string& url, const Config& config);
};

struct Target {
  /// The file's URL at the XCache. It omits the reader's query and user name, so no credential goes to another server.
  std::string url;
  std::string path;
  /// Whether no other origin's file can be stored under this path.
  bool exclusive = false;

  /// `proxy` is the server's answer to the query of that name. Returns nothing if the server has another origin.
  static std::optional<Target> of(const OriginLocation& origin_location, const Config& config, std::string_view proxy);
};

}  // namespace hepdeck::xcache
