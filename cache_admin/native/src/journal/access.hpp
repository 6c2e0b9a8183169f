// Who may use a cache: its owner alone, or a Unix group. Everything in a cache is created through this.
#pragma once

#include "base/disk.hpp"

namespace hepdeck {

/// What it creates has the right group and mode, whatever the process's umask and primary group.
struct Access {
  static constexpr mode_t kSharedFile = 0660;
  static constexpr mode_t kSharedDirectory = 02770;

  /// Nothing for a private cache.
  std::optional<gid_t> group;

  /// That of the cache in `directory`; nothing if there is no such directory.
  static std::optional<Access> of(const std::string& directory);

  /// Creates `path` and its missing parents. Directories that exist are left as they are.
  [[nodiscard]] bool make_directory(const std::string& path) const;
  /// A new file, open for reading and writing. Fails with EEXIST if there is one.
  [[nodiscard]] Descriptor create(const std::string& path) const;
  /// The same in an entry, which is created if needed.
  [[nodiscard]] Descriptor create_in(const std::string& entry_path, std::string_view name) const;
  /// Gives an open file or directory to the group, if there is one.
  [[nodiscard]] bool grant(const Descriptor& item, mode_t mode) const;
};

}  // namespace hepdeck
