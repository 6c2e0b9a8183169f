#include "content/sharing.hpp"

#include <algorithm>

namespace hepdeck {
namespace {

constexpr std::size_t kNumberLength = 16;
constexpr std::string_view kLinkSuffix = ".link";
constexpr std::string_view kCopySuffix = ".copy";

bool has_form(std::string_view name, std::size_t numbers, std::string_view suffix) {
  const std::size_t digits = numbers * kNumberLength;
  return name.size() == digits + suffix.size() && name.ends_with(suffix) && is_hex(name.substr(0, digits));
}

std::string link_of(const std::string& address) { return digits_of(address).append(kLinkSuffix); }
std::string link_of(Digest fingerprint) { return hex(fingerprint).append(kLinkSuffix); }

// A copy's mark says that `address` has had the entry's content, and with which times at which server.
std::string copies_of(const std::string& address, const Identity& stored) {
  return hex(hash64(bytes_of(address), stored.head.low));
}

std::string copy_mark(const Identity& asked, const Identity& stored) {
  return (copies_of(asked.address, stored) + hex(asked.server) + hex(asked.modified) + hex(asked.stamp))
      .append(kCopySuffix);
}

bool is_fingerprinted(const Identity& stored) { return stored.server == 0 && stored.modified == 0; }

// Whether `stored` has the content that the sample of `asked` shows, whatever their times.
bool looks_alike(const Identity& asked, const Identity& stored) {
  return asked.size == stored.size && stored.head == (is_fingerprinted(stored) ? asked.fingerprint : asked.head);
}

// Times count only against the server that gave them.
bool has_changed(const Identity& asked, const Identity& stored, const std::vector<std::string>& names) {
  const std::string mark = copy_mark(asked, stored);
  const std::string_view same_copy = std::string_view(mark).substr(0, 2 * kNumberLength);
  if (std::ranges::any_of(names, [&](const auto& name) { return name.starts_with(same_copy) && name != mark; })) {
    return true;
  }
  if (is_fingerprinted(stored)) return false;
  if (asked.address == stored.address && asked.server == stored.server) return !asked.same_content(stored);
  // Without a date in the short head, only the address and the time tell two states of a file apart.
  return !asked.head_has_date && !asked.same_content(stored);
}

ChosenEntry with_marks(const Identity& asked, const Identity& stored, const std::vector<std::string>& names) {
  std::vector marks{copy_mark(asked, stored), link_of(asked.fingerprint)};
  if (asked.address != stored.address) marks.push_back(link_of(asked.address));
  std::erase_if(marks, [&](const std::string& mark) { return std::ranges::find(names, mark) != names.end(); });
  return {.identity = stored, .marks = marks};
}

}  // namespace

std::string digits_of(std::string_view address) { return hex(hash128(bytes_of(address))); }
bool is_link_name(std::string_view name) { return has_form(name, 2, kLinkSuffix); }
bool is_mark_name(std::string_view name) { return is_link_name(name) || has_form(name, 4, kCopySuffix); }

ChosenEntry choose_entry(const Identity& asked, Entries& entries) {
  if (!asked.has_uuid || asked.unchecked) return {.identity = asked, .marks = {}};
  // Readers of different replicas may fill a new entry at once, so its identity holds no times.
  Identity fresh{.address = asked.address, .size = asked.size, .head = asked.fingerprint};
  const std::string own_name = digits_of(asked.address);
  const Holding own = entries.look(own_name);
  if (own.identity) {
    const bool alike = looks_alike(asked, *own.identity);
    if (alike && !has_changed(asked, *own.identity, own.names)) return with_marks(asked, *own.identity, own.names);
    entries.empty(own_name);
    if (alike) {
      // The stamp keeps the new bytes apart from those of a reader that still has the old file open.
      fresh.stamp = hash64(bytes_of(copy_mark(asked, fresh)));
      return with_marks(asked, fresh, {});
    }
  }
  // A pin is for the bytes under its own address.
  if (const auto linked = own.pinned ? std::nullopt : entries.follow(link_of(asked.fingerprint))) {
    const Holding other = entries.look(*linked);
    if (other.identity && looks_alike(asked, *other.identity) && !has_changed(asked, *other.identity, other.names)) {
      return with_marks(asked, *other.identity, other.names);
    }
  }
  return with_marks(asked, fresh, {});
}

std::optional<Identity> find_entry(const std::string& address, Entries& entries) {
  Holding held = entries.look(digits_of(address));
  if (const auto linked = held.identity ? std::nullopt : entries.follow(link_of(address))) held = entries.look(*linked);
  if (!held.identity) return std::nullopt;
  Identity identity = *held.identity;
  const std::string prefix = copies_of(address, identity);
  std::erase_if(held.names,
                [&](const auto& name) { return !has_form(name, 4, kCopySuffix) || !name.starts_with(prefix); });
  // The linked entry may since have taken another content.
  if (held.names.empty() && identity.address != address) return std::nullopt;
  identity.unchecked = true;
  if (is_fingerprinted(identity)) identity.fingerprint = identity.head;
  identity.seen = held.names.empty() ? identity.modified : 0;
  for (const std::string& mark : held.names) {
    identity.seen =
        std::max<std::uint64_t>(identity.seen, std::stoull(mark.substr(2 * kNumberLength, kNumberLength), nullptr, 16));
  }
  return identity;
}

}  // namespace hepdeck
