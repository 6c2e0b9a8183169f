// The names in a cache directory. The journal touches no file whose name is not one of these.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hepdeck {

constexpr std::string_view kControlName = "hepdeck-journal";
/// A file of this name in an entry protects the entry from eviction.
constexpr std::string_view kPinName = "pin";

std::string entry_name(std::string_view address);
std::string entry_with(std::string digits);
/// Returns a segment name that no other process or host will choose. Names sort by `checked`, the time at which the
/// origin confirmed the file's identity.
std::string new_segment_name(std::int64_t checked);
/// Returns a unique name for a note: an empty file whose name holds a count of hits.
std::string new_note_name(std::uint64_t hits);
std::uint64_t hits_in(std::string_view note_name);

bool is_entry_name(std::string_view name);
bool is_segment_name(std::string_view name);
bool is_note_name(std::string_view name);

}  // namespace hepdeck
