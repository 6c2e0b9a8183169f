// How all copies of a ROOT file come to share one entry of a store. docs/reference/journal-format.md has the rules.
#pragma once

#include <optional>

#include "read/identity.hpp"

namespace hepdeck {

/// What an entry holds.
struct Holding {
  /// The identity of its newest bytes, if it has any.
  std::optional<Identity> identity;
  /// The names in the entry. Those that are not marks are ignored.
  std::vector<std::string> names;
  bool pinned = false;
};

/// A store's entries, each named by `digits_of` the address under which it was first filled.
class Entries {
 public:
  virtual ~Entries() = default;

  virtual Holding look(const std::string& entry) = 0;
  /// Returns the entry that a link leads to, if there is such a link.
  virtual std::optional<std::string> follow(const std::string& link) = 0;
  /// Removes the entry's bytes and marks, and the links to it, as far as that is allowed. A pin stays.
  virtual void empty(const std::string& entry) = 0;
};

struct ChosenEntry {
  /// The identity under which to read and write. Its address names the entry.
  Identity identity;
  /// The marks that the entry lacks. A mark is an empty file. A link's mark has the link's name, so that the link can
  /// be removed with the entry.
  std::vector<std::string> marks;
};

std::string digits_of(std::string_view address);
bool is_link_name(std::string_view name);
bool is_mark_name(std::string_view name);

/// Returns where the bytes of a file belong, given its identity at the origin. Empties an entry that is outdated.
ChosenEntry choose_entry(const Identity& asked, Entries& entries);
/// Returns the identity of the bytes that were last read under `address`, as unchecked.
std::optional<Identity> find_entry(const std::string& address, Entries& entries);

}  // namespace hepdeck
