// The control file: the cache's format, its limit, and an upper estimate of its size.
#pragma once

#include "base/disk.hpp"
#include "journal/format.hpp"

namespace hepdeck {

constexpr std::uint64_t kDefaultLimit = 20'000'000'000;

struct Control {
  std::uint64_t version = kFormatVersion;
  std::uint64_t limit = kDefaultLimit;
  std::uint64_t usage = 0;
};

/// Nothing if the file is missing or damaged.
std::optional<Control> read_control(const std::string& directory);

/// The control file, opened for a change, and locked where the filesystem has locks.
class ControlUpdate {
 public:
  /// Creates the directory and the file if needed. Waits a short while for the lock.
  explicit ControlUpdate(const std::string& directory);
  ControlUpdate(const ControlUpdate&) = delete;
  ControlUpdate& operator=(const ControlUpdate&) = delete;
  ~ControlUpdate();

  /// Whether it can be changed.
  explicit operator bool() const { return file_ && !busy_; }
  /// Whether another process kept the lock for too long.
  [[nodiscard]] bool busy() const { return busy_; }
  [[nodiscard]] std::optional<Control> read() const;
  [[nodiscard]] bool write(const Control& control) const;

 private:
  Descriptor file_;
  bool busy_ = false;
};

}  // namespace hepdeck
