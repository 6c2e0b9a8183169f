// Read-ahead, which keeps the network busy while the reader computes.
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
  /// The basket's place in the order of reading. Baskets are read step by step, as a tree's clusters are.
  std::uint64_t step = 0;
};

/// Wraps an origin, and so sees only the reads that the store cannot serve. When baskets are fetched, it requests the
/// next ones of the same columns. Those wait in memory, and are stored and counted when the reader takes them.
class ReadAhead final : public Origin {
 public:
  static std::shared_ptr<ReadAhead> wrap(std::shared_ptr<Origin> origin, std::uint64_t file_size,
                                         std::shared_ptr<Counters> counters);
  /// Sets the expected baskets of the open files that have this size, since the size is the only name for a file that a
  /// reader knows for all kinds of origin. Returns false if no such file is open.
  static bool announce(std::uint64_t file_size, std::span<const Basket> baskets);

  ReadAhead(std::shared_ptr<Origin> origin, std::shared_ptr<Counters> counters);
  void fetch(const Pieces& pieces, FetchOptions options, Done done) override;

 private:
  class Batch;
  class Barrier;
  struct Planned {
    Basket basket;
    /// The batch that fetches this basket, or null until it has been requested.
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
  /// Returns the batch to request for `step`, or null if there is nothing to request or no memory to spare.
  std::shared_ptr<Batch> batch_for(std::uint64_t step, const std::set<std::uint64_t>& columns);

  std::shared_ptr<Origin> origin_;
  std::shared_ptr<Counters> counters_;
  std::mutex mutex_;
  /// The expected baskets, by their starts. They are disjoint.
  std::map<std::uint64_t, Planned> plan_;
  std::uint64_t held_ = 0;
};

}  // namespace hepdeck
