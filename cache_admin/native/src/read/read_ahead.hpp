// Keeps the link busy while the reader computes.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "read/counters.hpp"
#include "read/origin.hpp"

namespace hepdeck {

/// A range that the reader expects to ask for. It is only a hint: a wrong one costs traffic, and changes no byte.
struct Basket {
  std::uint64_t start = 0;
  std::uint64_t size = 0;
  std::uint64_t column = 0;
  /// Baskets are read step by step, as a tree's clusters are.
  std::uint64_t step = 0;
};

/// Stands before an origin, and so sees only what the store lacks. When baskets are fetched, it asks for the next ones
/// of the same columns. Those wait in memory, and are stored and counted when the reader takes them.
class ReadAhead final : public Origin {
 public:
  static std::shared_ptr<ReadAhead> before(std::shared_ptr<Origin> origin, std::uint64_t file_size,
                                           std::shared_ptr<Counters> counters);
  /// For the open files of this size, since a reader knows no other name that all kinds of origin share.
  /// False if there is none.
  static bool announce(std::uint64_t file_size, std::span<const Basket> baskets);

  ReadAhead(std::shared_ptr<Origin> origin, std::shared_ptr<Counters> counters);
  void fetch(const Pieces& pieces, FetchOptions options, Done done) override;

 private:
  class Batch;
  class Gathering;
  struct Planned {
    Basket basket;
    /// Null until it has been asked for.
    std::shared_ptr<Batch> batch;
    std::span<std::byte> data;
  };
  struct Split {
    Pieces direct;
    std::vector<std::pair<Planned, Piece>> ahead;
    std::set<std::uint64_t> columns;
    std::set<std::uint64_t> steps;
  };

  /// Takes the baskets within `pieces` off the plan.
  Split split(const Pieces& pieces);
  /// Null if there is nothing to ask for, or no room.
  std::shared_ptr<Batch> batch_for(std::uint64_t step, const std::set<std::uint64_t>& columns);

  std::shared_ptr<Origin> origin_;
  std::shared_ptr<Counters> counters_;
  std::mutex mutex_;
  /// By their starts, and disjoint.
  std::map<std::uint64_t, Planned> plan_;
  std::uint64_t held_ = 0;
};

}  // namespace hepdeck
