// The names in a cache directory. The journal touches no file whose name is not one of these.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hepdeck {

constexpr std::string_view kControlName = "hepdeck-journal";
/// In an entry: eviction spares it.
constexpr std::string_view kPinName = "pin";

std::string entry_name(std::string_view address);
/// A name that no other process or host will choose. Names sort by `checked`: when the origin vouched for the file.
std::string new_segment_name(std::int64_t checked);
/// The same for a note. It is empty, and its name holds the count.
std::string new_note_name(std::uint64_t hits);
std::uint64_t hits_in(std::string_view note_name);

bool is_entry_name(std::string_view name);
bool is_segment_name(std::string_view name);
bool is_note_name(std::string_view name);

}  // namespace hepdeck
