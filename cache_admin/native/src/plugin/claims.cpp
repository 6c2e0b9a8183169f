#include "plugin/claims.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/per_process.hpp"
#include "read/address.hpp"

namespace hepdeck {
namespace {

// Claims go by address, since ROOT rewrites a URL before it opens it.
struct Claims {
  std::mutex mutex;
  std::map<std::int64_t, std::pair<std::optional<std::string>, Claim>> by_ticket;
  std::int64_t last_ticket = 0;

  Claim* on(const std::string& location) {
    const auto address = by_ticket.empty() ? std::nullopt : address_of(location);
    const auto found = std::ranges::find(by_ticket, address, [](const auto& item) { return item.second.first; });
    return address && found != by_ticket.end() ? &found->second.second : nullptr;
  }
};

}  // namespace

std::int64_t claim(const std::string& location, Claim terms) {
  auto& claims = per_process<Claims>();
  const std::scoped_lock lock(claims.mutex);
  claims.by_ticket[++claims.last_ticket] = {address_of(location), std::move(terms)};
  return claims.last_ticket;
}

void release(std::int64_t ticket) {
  auto& claims = per_process<Claims>();
  const std::scoped_lock lock(claims.mutex);
  claims.by_ticket.erase(ticket);
}

Claim claim_on(const std::string& location) {
  auto& claims = per_process<Claims>();
  const std::scoped_lock lock(claims.mutex);
  const Claim* found = claims.on(location);
  return found != nullptr ? *found : Claim{};
}

bool settle_version(const std::string& location, Digest version) {
  auto& claims = per_process<Claims>();
  const std::scoped_lock lock(claims.mutex);
  Claim* found = claims.on(location);
  if (found == nullptr || version == Digest{}) return true;
  if (found->version == Digest{}) found->version = version;
  return found->version == version;
}

}  // namespace hepdeck
