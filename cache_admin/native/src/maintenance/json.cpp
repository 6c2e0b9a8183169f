#include "maintenance/json.hpp"

#include <exception>

#include "base/bytes.hpp"

namespace hepdeck::json {

std::string text(std::string_view bytes) {
  std::string quoted = "\"";
  for (const char c : bytes) {
    if (c >= ' ' && c <= '~' && c != '"' && c != '\\') {
      quoted += c;
    } else {
      quoted += "\\u" + hex(static_cast<unsigned char>(c)).substr(12);
    }
  }
  return quoted + '"';
}

std::string list(const std::vector<std::string>& values) {
  std::string joined = "[";
  for (const std::string& value : values) joined.append(joined.size() > 1 ? "," : "").append(value);
  return joined + ']';
}

std::string object(std::initializer_list<std::pair<std::string_view, std::string>> fields) {
  std::string joined = "{";
  for (const auto& [name, value] : fields) joined.append(joined.size() > 1 ? "," : "").append(text(name) + ':' + value);
  return joined + '}';
}

const char* result(const std::function<std::string()>& compute) noexcept {
  thread_local std::string last;
  try {
    try {
      last = object({{"value", compute()}});
    } catch (const std::exception& failure) {
      last = object({{"error", text(failure.what())}});
    }
    return last.c_str();
  } catch (...) {
    return R"({"error":"There is not enough memory to look at the cache."})";
  }
}

}  // namespace hepdeck::json
