#include "journal/journal.hpp"

#include "journal/eviction.hpp"
#include "journal/journal_entry.hpp"
#include "journal/layout.hpp"
#include "journal/links.hpp"

namespace hepdeck {

Journal::Journal(const std::string& directory, std::shared_ptr<Counters> counters, std::uint64_t limit)
    : directory_(directory), counters_(std::move(counters)), quota_(std::make_shared<Quota>(directory, limit)) {}

std::unique_ptr<Entry> Journal::open(const Identity& identity) {
  const auto control = read_control(directory_);
  const auto status = status_of(child_path(directory_, entry_name(identity.address)));
  if ((control && control->version != kFormatVersion) || (status && !S_ISDIR(status->st_mode))) {
    counters_->add(Count::kFaults);
    return nullptr;
  }
  if (control) quota_->follow(*control);
  JournalEntries entries(directory_);
  ChosenEntry chosen = choose_entry(identity, entries);
  return std::make_unique<JournalEntry>(entries.view_for(chosen.identity, counters_), std::move(chosen.marks), quota_,
                                        counters_);
}

std::optional<Identity> Journal::last_known(const std::string& address) {
  JournalEntries entries(directory_);
  return has_other_format() ? std::nullopt : find_entry(address, entries);
}

void Journal::forget(const std::string& address) {
  if (has_other_format()) return;
  const auto known = last_known(address);
  remove_entry(child_path(directory_, entry_name(known ? known->address : address)));
}

bool Journal::has_other_format() const {
  return read_control(directory_).value_or(Control{}).version != kFormatVersion;
}

}  // namespace hepdeck
