#include "journal/eviction.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/disk.hpp"
#include "journal/layout.hpp"

namespace hepdeck {
namespace {

bool goes_with_entry(const std::string& name) { return is_segment_name(name) || is_note_name(name); }

std::optional<EntryUse> measure(const std::string& directory, const std::string& name) {
  const std::string path = child_path(directory, name);
  const auto status = status_of(path);
  if (!status || !S_ISDIR(status->st_mode)) return std::nullopt;
  EntryUse use{.name = name, .bytes = allocated_bytes(*status), .last_use = last_use_of(*status)};
  for (const std::string& inner : names_in(path)) {
    use.pinned = use.pinned || inner == kPinName;
    use.in_use = use.in_use || use.pinned || goes_with_entry(inner);
    if (inner != kPinName && !is_segment_name(inner)) continue;
    // Some filesystems report a file's blocks only after they have written it back.
    if (const auto file = status_of(child_path(path, inner))) {
      use.bytes += std::max(allocated_bytes(*file), static_cast<std::uint64_t>(file->st_size));
    }
  }
  return use;
}

}  // namespace

Census take_census(const std::string& directory) {
  Census census;
  for (const std::string_view own : {std::string_view("."), kControlName}) {
    if (const auto status = status_of(child_path(directory, own))) census.bytes += allocated_bytes(*status);
  }
  for (const std::string& name : names_in(directory)) {
    if (auto use = is_entry_name(name) ? measure(directory, name) : std::nullopt) {
      census.bytes += use->bytes;
      if (use->pinned) census.pinned += use->bytes;
      census.entries.push_back(std::move(*use));
    }
  }
  return census;
}

std::vector<EntryUse> choose_victims(std::vector<EntryUse> entries, std::uint64_t excess, std::string_view spared) {
  std::ranges::sort(entries, {}, &EntryUse::last_use);
  std::vector<EntryUse> victims;
  std::uint64_t freed = 0;
  for (EntryUse& entry : entries) {
    if (freed >= excess) break;
    if (entry.pinned || entry.name == spared) continue;
    freed += entry.bytes;
    victims.push_back(std::move(entry));
  }
  return victims;
}

Swept sweep(const std::string& directory, const Sweep& order) {
  Census census = take_census(directory);
  Swept left{.bytes = census.bytes, .pinned = census.bytes};
  for (const EntryUse& entry : census.entries) left.pinned -= entry.pinned ? 0 : entry.bytes;
  if (order.shortfall == 0 && census.bytes <= std::max(order.above, order.down_to)) return left;
  const std::uint64_t down_to =
      order.shortfall == 0 ? order.down_to : (census.bytes - std::min(census.bytes, order.shortfall)) / 10 * 9;
  for (const EntryUse& victim : choose_victims(std::move(census.entries), census.bytes - down_to, order.spared)) {
    const std::string path = child_path(directory, victim.name);
    // The census of a large cache takes seconds, and pinning takes no lock.
    if (status_of(child_path(path, kPinName))) continue;
    remove_entry(path);
    const auto rest = measure(directory, victim.name);
    left.bytes = left.bytes - victim.bytes + (rest ? rest->bytes : 0);
  }
  left.freed = census.bytes - std::min(census.bytes, left.bytes);
  return left;
}

bool remove_entry(const std::string& path) {
  int cause = 0;
  if (const Descriptor entry(path, O_RDONLY | O_DIRECTORY); entry) {
    // A merge or a hit can put a new name in place of one that was listed.
    bool again = true;
    for (int attempt = 0; attempt < 4 && std::exchange(again, false); ++attempt) {
      for (const std::string& name : names_in(path)) {
        if (!goes_with_entry(name) || ::unlinkat(entry.number(), name.c_str(), 0) == 0) continue;
        again = again || errno == ENOENT;
        if (errno != ENOENT) cause = errno;
      }
    }
  } else if (errno == EACCES) {
    cause = errno;
  }
  if (::rmdir(path.c_str()) == 0) return true;
  errno = cause;
  return cause == 0;
}

void mark_used(const std::string& path) { ::utimensat(AT_FDCWD, path.c_str(), nullptr, AT_SYMLINK_NOFOLLOW); }

}  // namespace hepdeck
