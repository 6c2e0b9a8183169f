#include "journal/links.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "journal/eviction.hpp"
#include "journal/layout.hpp"

namespace hepdeck {
namespace {

std::string target_of(const std::filesystem::path& link) {
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored);
}

}  // namespace

Holding JournalEntries::look(const std::string& entry) {
  const std::string path = child_path(directory_, entry_with(entry));
  const auto status = status_of(path);
  if (!status || !S_ISDIR(status->st_mode)) return {};
  const EntryView& view = last_view_.emplace(EntryView::newest(path));
  const bool has_bytes = !view.identity().address.empty() && view.index().bytes() > 0;
  return {.identity = has_bytes ? std::optional(view.identity()) : std::nullopt,
          .names = view.names(),
          .pinned = std::ranges::find(view.names(), kPinName) != view.names().end()};
}

std::optional<std::string> JournalEntries::follow(const std::string& link) {
  const std::string target = target_of(child_path(directory_, link));
  return is_entry_name(target) ? std::optional(target.substr(0, target.find('.'))) : std::nullopt;
}

void JournalEntries::empty(const std::string& entry) {
  last_view_.reset();
  remove_entry(child_path(directory_, entry_with(entry)));
}

EntryView JournalEntries::view_for(const Identity& identity, std::shared_ptr<Counters> counters) {
  if (!last_view_ || !last_view_->identity().same_content(identity)) {
    return {child_path(directory_, entry_name(identity.address)), identity, std::move(counters)};
  }
  last_view_->count_in(std::move(counters));
  return std::move(*last_view_);
}

void add_marks(const std::string& entry_path, const std::vector<std::string>& marks, const Access& access) {
  const std::filesystem::path entry(entry_path);
  for (const std::string& mark : marks) {
    // The mark comes first, so that no link outlives its entry.
    if (!access.create(entry / mark) || !is_link_name(mark)) continue;
    const std::filesystem::path link = entry.parent_path() / mark;
    if (is_entry_name(target_of(link))) ::unlink(link.c_str());
    std::ignore = ::symlink(entry.filename().c_str(), link.c_str());
  }
}

void remove_link(const std::string& entry_path, const std::string& mark) {
  const std::filesystem::path entry(entry_path);
  const std::filesystem::path link = entry.parent_path() / mark;
  if (is_link_name(mark) && target_of(link) == entry.filename()) ::unlink(link.c_str());
}

}  // namespace hepdeck
