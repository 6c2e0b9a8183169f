#include "read/settings.hpp"

#include <unistd.h>

namespace hepdeck {

Settings Settings::from_environment() {
  Settings settings;
  for (char* const* variable = environ; *variable != nullptr; ++variable) {
    if (std::string_view(*variable).starts_with("HEPDECK_")) settings.add(*variable);
  }
  return settings;
}

Settings Settings::from_list(const char* list) {
  Settings settings;
  for (std::string_view next = list; !next.empty(); next = list += next.size() + 1) settings.add(next);
  return settings;
}

std::string Settings::operator[](const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? "" : found->second;
}

bool Settings::has_tier(std::string_view kind) const {
  return (',' + (*this)["HEPDECK_TIERS"] + ',').find(',' + std::string(kind) + ',') != std::string::npos;
}

void Settings::add(std::string_view assignment) {
  const std::size_t sign = assignment.find('=');
  if (sign != std::string_view::npos) values_.emplace(assignment.substr(0, sign), assignment.substr(sign + 1));
}

}  // namespace hepdeck
