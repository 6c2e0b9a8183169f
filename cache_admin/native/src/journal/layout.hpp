// The names in a cache directory. The journal touches no file whose name is not one of these.
#pragma once

#include <string>
#include <string_view>

namespace hepdeck {

constexpr std::string_view kControlName = "hepdeck-journal";
/// In an entry: eviction spares it.
constexpr std::string_view kPinName = "pin";

std::string entry_name(std::string_view address);
/// A name that no other process or host will choose.
std::string new_segment_name();

bool is_entry_name(std::string_view name);
bool is_segment_name(std::string_view name);
/// A note says something about an entry's use, and goes when the entry goes.
bool is_note_name(std::string_view name);

}  // namespace hepdeck
