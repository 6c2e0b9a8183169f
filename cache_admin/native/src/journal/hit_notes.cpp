#include "journal/hit_notes.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <tuple>

#include "journal/layout.hpp"

namespace hepdeck {

void record_hit(const std::string& entry_path, const Access& access) {
  std::uint64_t hits = 1;
  for (int attempt = 0; attempt < 4; ++attempt) {
    std::vector<std::string> notes = names_in(entry_path);
    std::erase_if(notes, [](const std::string& name) { return !is_note_name(name); });
    if (notes.empty()) break;
    // Processes that raced have left a note each. The process that removes a note takes over its count.
    for (; notes.size() > 1; notes.pop_back()) {
      if (::unlink(child_path(entry_path, notes.back()).c_str()) == 0) hits += hits_in(notes.back());
    }
    const std::string renamed = child_path(entry_path, new_note_name(hits + hits_in(notes[0])));
    if (std::rename(child_path(entry_path, notes[0]).c_str(), renamed.c_str()) == 0 || errno != ENOENT) return;
  }
  std::ignore = access.create(child_path(entry_path, new_note_name(hits)));
}

std::uint64_t count_hits(const std::vector<std::string>& names) {
  std::uint64_t hits = 0;
  for (const std::string& name : names) {
    if (is_note_name(name)) hits += hits_in(name);
  }
  return hits;
}

}  // namespace hepdeck
