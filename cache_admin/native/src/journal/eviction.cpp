#include "journal/eviction.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/disk.hpp"
#include "journal/layout.hpp"
#include "journal/links.hpp"

namespace hepdeck {
namespace {

bool is_evictable_name(const std::string& name) {
  return is_segment_name(name) || is_note_name(name) || is_mark_name(name);
}

std::optional<EntryUse> measure(const std::string& directory, const std::string& name) {
  const std::string path = child_path(directory, name);
  const auto status = status_of(path);
  if (!status || !S_ISDIR(status->st_mode)) return std::nullopt;
  EntryUse use{.name = name, .bytes = allocated_bytes(*status), .last_use = last_use_of(*status)};
  for (const std::string& inner : names_in(path)) {
    use.pinned = use.pinned || inner == kPinName;
    use.in_use = use.in_use || use.pinned || is_evictable_name(inner);
    if (inner != kPinName && !is_segment_name(inner)) continue;
    // Some filesystems report a file's blocks only after they have written it back.
    if (const auto file = status_of(child_path(path, inner))) {
      use.bytes += std::max(allocated_bytes(*file), static_cast<std::uint64_t>(file->st_size));
    }
  }
  return use;
}

}  // namespace

CacheUsage measure_cache(const std::string& directory) {
  CacheUsage measured;
  for (const std::string_view own : {std::string_view("."), kControlName}) {
    if (const auto status = status_of(child_path(directory, own))) measured.bytes += allocated_bytes(*status);
  }
  for (const std::string& name : names_in(directory)) {
    if (auto use = is_entry_name(name) ? measure(directory, name) : std::nullopt) {
      measured.bytes += use->bytes;
      if (use->pinned) measured.pinned += use->bytes;
      measured.entries.push_back(std::move(*use));
    }
  }
  return measured;
}

std::vector<EntryUse> choose_victims(std::vector<EntryUse> entries, std::uint64_t excess, std::string_view exempt) {
  std::ranges::sort(entries, {}, &EntryUse::last_use);
  std::vector<EntryUse> victims;
  std::uint64_t freed = 0;
  for (EntryUse& entry : entries) {
    if (freed >= excess) break;
    if (entry.pinned || entry.name == exempt) continue;
    freed += entry.bytes;
    victims.push_back(std::move(entry));
  }
  return victims;
}

EvictionResult evict_oldest(const std::string& directory, const EvictionRequest& request) {
  CacheUsage measured = measure_cache(directory);
  EvictionResult left{.bytes = measured.bytes, .pinned = measured.bytes};
  for (const EntryUse& entry : measured.entries) left.pinned -= entry.pinned ? 0 : entry.bytes;
  if (request.shortfall == 0 && measured.bytes <= std::max(request.above, request.down_to)) return left;
  const std::uint64_t down_to = request.shortfall == 0
                                    ? request.down_to
                                    : (measured.bytes - std::min(measured.bytes, request.shortfall)) / 10 * 9;
  for (const EntryUse& victim : choose_victims(std::move(measured.entries), measured.bytes - down_to, request.exempt)) {
    const std::string path = child_path(directory, victim.name);
    // Check the pin again: measuring a large cache takes seconds, and pinning takes no lock.
    if (status_of(child_path(path, kPinName))) continue;
    remove_entry(path);
    const auto rest = measure(directory, victim.name);
    left.bytes = left.bytes - victim.bytes + (rest ? rest->bytes : 0);
  }
  left.freed = measured.bytes - std::min(measured.bytes, left.bytes);
  return left;
}

bool remove_entry(const std::string& path) {
  int cause = 0;
  if (const Descriptor entry(path, O_RDONLY | O_DIRECTORY); entry) {
    // A merge or a hit can put a new name in place of one that was listed.
    bool again = true;
    for (int attempt = 0; attempt < 4 && std::exchange(again, false); ++attempt) {
      for (const std::string& name : names_in(path)) {
        remove_link(path, name);
        if (!is_evictable_name(name) || ::unlinkat(entry.number(), name.c_str(), 0) == 0) continue;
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
