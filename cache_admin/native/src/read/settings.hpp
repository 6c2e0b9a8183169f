// What `hepdeck_cache.plugin` tells a process about its cache.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace hepdeck {

class Settings {
 public:
  /// This process's variables that start with HEPDECK_.
  static Settings from_environment();
  /// From NAME=VALUE strings, each ended by a NUL, and the last followed by another.
  static Settings from_list(const char* list);

  /// Empty if it is not set.
  [[nodiscard]] std::string operator[](const std::string& name) const;
  /// Whether reads go through a cache of this kind.
  [[nodiscard]] bool has_tier(std::string_view kind) const;

 private:
  void add(std::string_view assignment);

  std::map<std::string, std::string> values_;
};

}  // namespace hepdeck
