#include "journal/eviction.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/disk.hpp"
#include "journal/layout.hpp"

namespace hepdeck {
namespace {

bool goes_with_entry(const std::string& name) { return is_segment_name(name) || is_note_name(name); }

std::optional<EntryUse> measure(const std::string& directory, const std::string& name) {
  const std::string path = child_path(directory, name);
  const auto status = status_of(path);
  if (!status || !S_ISDIR(status->st_mode)) return std::nullopt;
  EntryUse use{.name = name,
               .bytes = allocated_bytes(*status),
               .last_use = (status->st_mtim.tv_sec * 1'000'000'000) + status->st_mtim.tv_nsec};
  for (const std::string& inner : names_in(path)) {
    use.spared = use.spared || inner == kPinName;
    if (!goes_with_entry(inner)) continue;
    // Some filesystems report a file's blocks only after they have written it back.
    if (const auto file = status_of(child_path(path, inner))) {
      use.bytes += std::max(allocated_bytes(*file), static_cast<std::uint64_t>(file->st_size));
    }
  }
  return use;
}

std::uint64_t total_bytes(const std::vector<EntryUse>& entries) {
  std::uint64_t total = 0;
  for (const EntryUse& entry : entries) total += entry.bytes;
  return total;
}

}  // namespace

std::vector<EntryUse> choose_victims(std::vector<EntryUse> entries, std::uint64_t target) {
  std::uint64_t total = total_bytes(entries);
  std::ranges::sort(entries, {}, &EntryUse::last_use);
  std::vector<EntryUse> victims;
  for (EntryUse& entry : entries) {
    if (total <= target) break;
    if (entry.spared) continue;
    total -= entry.bytes;
    victims.push_back(std::move(entry));
  }
  return victims;
}

std::uint64_t sweep(const std::string& directory, std::uint64_t target, std::string_view spared) {
  std::vector<EntryUse> entries;
  for (const std::string_view own : {std::string_view("."), kControlName}) {
    if (const auto status = status_of(child_path(directory, own))) {
      entries.push_back({.name = std::string(own), .bytes = allocated_bytes(*status), .spared = true});
    }
  }
  for (const std::string& name : names_in(directory)) {
    if (!is_entry_name(name)) continue;
    if (auto use = measure(directory, name)) {
      use->spared = use->spared || name == spared;
      entries.push_back(std::move(*use));
    }
  }
  std::uint64_t total = total_bytes(entries);
  for (const EntryUse& victim : choose_victims(std::move(entries), target)) {
    remove_entry(child_path(directory, victim.name));
    const auto left = measure(directory, victim.name);
    total = total - victim.bytes + (left ? left->bytes : 0);
  }
  return total;
}

void remove_entry(const std::string& path) {
  const Descriptor entry(path, O_RDONLY | O_DIRECTORY);
  if (!entry) return;
  for (const std::string& name : names_in(path)) {
    if (goes_with_entry(name)) ::unlinkat(entry.number(), name.c_str(), 0);
  }
  ::rmdir(path.c_str());
}

void mark_used(const std::string& path) { ::utimensat(AT_FDCWD, path.c_str(), nullptr, AT_SYMLINK_NOFOLLOW); }

}  // namespace hepdeck
