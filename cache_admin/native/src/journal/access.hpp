// Who may use a cache: its owner alone, or a Unix group. Every file and directory of a cache is created here.
#pragma once

#include "base/disk.hpp"

namespace hepdeck {

/// Creates files and directories with the cache's group and mode, whatever the process's umask and primary group.
struct Access {
  static constexpr mode_t kSharedFile = 0660;
  static constexpr mode_t kSharedDirectory = 02770;

  /// The group that shares the cache, or nothing for a private cache.
  std::optional<gid_t> group;

  /// Returns the access of the cache in `directory`, or nothing if there is no such directory.
  static std::optional<Access> of(const std::string& directory);

  /// Creates `path` and its missing parents. Directories that exist are left as they are.
  [[nodiscard]] bool make_directory(const std::string& path) const;
  /// Creates a file, open for reading and writing. Fails with EEXIST if it exists.
  [[nodiscard]] Descriptor create(const std::string& path) const;
  /// Creates a file in an entry, and the entry's directory if needed.
  [[nodiscard]] Descriptor create_in(const std::string& entry_path, std::string_view name) const;
  /// Gives an open file or directory to the group, if there is one.
  [[nodiscard]] bool grant(const Descriptor& item, mode_t mode) const;
};

}  // namespace hepdeck
