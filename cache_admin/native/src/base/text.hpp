// Trimming text, and reading environment variables.
#pragma once

#include <cstdlib>
#include <string>
#include <string_view>

namespace hepdeck {

constexpr std::string_view kWhiteSpace = " \t\n\v\f\r";

inline std::string trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(kWhiteSpace);
  if (first == std::string_view::npos) return "";
  return std::string(text.substr(first, text.find_last_not_of(kWhiteSpace) + 1 - first));
}

/// Returns an environment variable's value, or `otherwise` if it is unset or empty.
inline std::string environment_variable(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

}  // namespace hepdeck
