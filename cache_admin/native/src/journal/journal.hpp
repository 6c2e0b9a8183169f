// The journal: a store in a directory that many processes and hosts read and fill at once.
#pragma once

#include "journal/quota.hpp"
#include "read/counters.hpp"
#include "read/store.hpp"

namespace hepdeck {

class Journal final : public Store {
 public:
  /// `limit` applies only if the cache has none stored.
  Journal(const std::string& directory, std::shared_ptr<Counters> counters, std::uint64_t limit = kDefaultLimit);

  std::unique_ptr<Entry> open(const Identity& identity) override;
  std::optional<Identity> last_known(const std::string& address) override;
  void forget(const std::string& address) override;

 private:
  [[nodiscard]] bool has_other_format() const;

  std::string directory_;
  std::shared_ptr<Counters> counters_;
  std::shared_ptr<Quota> quota_;
};

}  // namespace hepdeck
