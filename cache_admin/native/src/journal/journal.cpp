#include "journal/journal.hpp"

#include "journal/eviction.hpp"
#include "journal/journal_entry.hpp"
#include "journal/layout.hpp"

namespace hepdeck {

Journal::Journal(const std::string& directory, std::shared_ptr<Counters> counters, std::uint64_t limit)
    : directory_(directory), counters_(std::move(counters)), quota_(std::make_shared<Quota>(directory, limit)) {}

std::unique_ptr<Entry> Journal::open(const Identity& identity) {
  const std::string path = child_path(directory_, entry_name(identity.address));
  const auto status = status_of(path);
  const auto control = read_control(directory_);
  if ((control && control->version != kFormatVersion) || (status && !S_ISDIR(status->st_mode))) {
    counters_->add(Count::kFaults);
    return nullptr;
  }
  if (control) quota_->follow(*control);
  return std::make_unique<JournalEntry>(path, identity, quota_, counters_);
}

std::optional<Identity> Journal::last_known(const std::string& address) {
  if (has_other_format()) return std::nullopt;
  const EntryView view = EntryView::newest(child_path(directory_, entry_name(address)));
  if (view.identity().address != address || view.index().bytes() == 0) return std::nullopt;
  Identity identity = view.identity();
  identity.unchecked = true;
  return identity;
}

void Journal::forget(const std::string& address) {
  if (!has_other_format()) remove_entry(child_path(directory_, entry_name(address)));
}

bool Journal::has_other_format() const {
  return read_control(directory_).value_or(Control{}).version != kFormatVersion;
}

}  // namespace hepdeck
