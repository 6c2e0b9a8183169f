// The settings through which `hepdeck_cache.plugin` describes a process's cache.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace hepdeck {

class Settings {
 public:
  /// Reads this process's environment variables that start with HEPDECK_.
  static Settings from_environment();
  /// Parses NAME=VALUE strings, each ended by a NUL. A second NUL ends the list.
  static Settings from_list(const char* list);

  /// Returns a setting's value, or an empty string if it is not set.
  [[nodiscard]] std::string operator[](const std::string& name) const;
  /// Whether reads go through a cache of this kind.
  [[nodiscard]] bool has_tier(std::string_view kind) const;

 private:
  void add(std::string_view assignment);

  std::map<std::string, std::string> values_;
};

}  // namespace hepdeck
