// Which files an XCache can safely serve, and under which URL.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "read/settings.hpp"

namespace hepdeck::xcache {

/// What `hepdeck_cache.xcache.tier` has checked and passed on.
struct Setup {
  /// root://host:port
  std::string url;
  /// Each is root://host:port//directory/. No two servers share a path.
  std::vector<std::string> origins;
  /// "yes", "no", or empty if the server must say.
  std::string forwarding;
  std::string directory;

  static Setup from(const Settings& settings);
};

/// A file at its origin.
struct Source {
  std::string scheme;
  /// host:port
  std::string server;
  /// As the XCache stores it.
  std::string path;
  bool listed = false;

  /// Nothing if the XCache must not be asked for `url`, whichever kind it is.
  static std::optional<Source> of(const std::string& url, const Setup& setup);
};

struct Plan {
  /// At the XCache. It carries nothing of the reader's query or user name, so no credential leaves for another server.
  std::string url;
  std::string path;
  /// Whether no other origin's file can be stored under this path.
  bool exclusive = false;

  /// `proxy` is the server's answer to a query of that name. Nothing if it does not fetch from the source's origin.
  static std::optional<Plan> of(const Source& source, const Setup& setup, std::string_view proxy);
};

}  // namespace hepdeck::xcache
