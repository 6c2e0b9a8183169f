#include "journal/journal.hpp"

#include <cerrno>
#include <stdexcept>

#include "journal/eviction.hpp"
#include "journal/journal_entry.hpp"
#include "journal/layout.hpp"

namespace hepdeck {

Journal::Journal(const std::string& directory, std::shared_ptr<Counters> counters, std::uint64_t limit)
    : directory_(directory),
      counters_(std::move(counters)),
      quota_(std::make_shared<Quota>(directory, read_control(directory).value_or(Control{.limit = limit}).limit)) {}

std::unique_ptr<Entry> Journal::open(const Identity& identity) {
  const std::string path = child_path(directory_, entry_name(identity.address));
  const auto status = status_of(path);
  if (has_other_format() || (status && !S_ISDIR(status->st_mode))) {
    counters_->add(Count::kFaults);
    return nullptr;
  }
  return std::make_unique<JournalEntry>(path, identity, quota_, counters_);
}

void Journal::forget(const std::string& address) {
  if (!has_other_format()) remove_entry(child_path(directory_, entry_name(address)));
}

bool Journal::has_other_format() const {
  return read_control(directory_).value_or(Control{}).version != kFormatVersion;
}

void prepare_journal(const std::string& directory, std::optional<std::uint64_t> limit) {
  // With "/." this follows a link to a directory, and fails with ENOTDIR if any part of the path is a file.
  if (!status_of(directory + "/.") && errno == ENOTDIR) {
    throw std::runtime_error("The cache " + directory + " is a file, or lies below one. Give a directory.");
  }
  const Control control = read_control(directory).value_or(Control{});
  if (control.version != kFormatVersion) {
    throw std::runtime_error("The cache " + directory + " has format " + std::to_string(control.version) +
                             ", from a newer hepdeck; this one reads format " + std::to_string(kFormatVersion) +
                             ". Upgrade hepdeck, or give another directory.");
  }
  Quota(directory, control.limit).settle(limit);
}

}  // namespace hepdeck
