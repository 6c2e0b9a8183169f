// The interface of a store, where cached bytes are kept. Each kind of cache implements it, and counts its own faults.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "read/identity.hpp"
#include "read/piece.hpp"

namespace hepdeck {

/// What a store holds of one file. Any thread may call it.
class Entry {
 public:
  /// A callback that gets the pieces that were not filled, ascending and disjoint.
  using Fetched = std::function<void(const Pieces& rest)>;

  virtual ~Entry() = default;

  /// Fills what it can of `wanted` with verified bytes that need no network request, and returns the rest.
  virtual Pieces read(const Pieces& wanted) = 0;
  /// Fills what it can of `wanted`, which is ascending and disjoint, from a bucket and without blocking. Calls `done`
  /// once, or throws and never calls it.
  virtual void fetch(const Pieces& wanted, const Fetched& done) { done(wanted); }
  /// Keeps a copy of `fetched`, which is ascending and disjoint, if it can.
  virtual void add(const Pieces& fetched) = 0;
  /// Finishes, without waiting, the work that `close` would wait for. Calls `done` as `fetch` does.
  virtual void drain(const std::function<void()>& done) { done(); }
  /// Ends the reader's use of the entry. The store may do maintenance now.
  virtual void close() = 0;
};

class Store {
 public:
  virtual ~Store() = default;

  /// Returns the file's entry, or null if the store cannot be used.
  virtual std::unique_ptr<Entry> open(const Identity& identity) = 0;
  /// Returns the file's identity at its last open, as unchecked, or nothing if the store has none of the file.
  virtual std::optional<Identity> last_known(const std::string& /*address*/) { return std::nullopt; }
  /// Drops the bytes that are held of a file, as when it is being written or they are corrupt.
  virtual void forget(const std::string& address) = 0;
};

}  // namespace hepdeck
