// The journal's entries as `choose_entry` sees them, and the symbolic links between them.
#pragma once

#include "content/sharing.hpp"
#include "journal/access.hpp"
#include "journal/segments/entry_view.hpp"

namespace hepdeck {

class JournalEntries final : public Entries {
 public:
  explicit JournalEntries(std::string directory) : directory_(std::move(directory)) {}

  Holding look(const std::string& entry) override;
  std::optional<std::string> follow(const std::string& link) override;
  void empty(const std::string& entry) override;

  /// Returns a view of the entry of `identity`. What the last `look` has read of it is not read again.
  EntryView view_for(const Identity& identity, std::shared_ptr<Counters> counters);

 private:
  std::string directory_;
  std::optional<EntryView> last_view_;
};

/// Adds marks to an entry that exists, and the links that they stand for. A failure only costs sharing.
void add_marks(const std::string& entry_path, const std::vector<std::string>& marks, const Access& access);
/// Removes the link that a mark stands for, unless it has come to lead to another entry.
void remove_link(const std::string& entry_path, const std::string& mark);

}  // namespace hepdeck
