// The JSON that the maintenance functions return to Python. Its strings hold one byte in each character.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace hepdeck::json {

std::string text(std::string_view bytes);
std::string list(const std::vector<std::string>& values);
std::string object(std::initializer_list<std::pair<std::string_view, std::string>> fields);

/// Returns {"value": what `compute` returns}, or {"error": what it throws}, valid until this thread's next call.
const char* result(const std::function<std::string()>& compute) noexcept;

}  // namespace hepdeck::json
