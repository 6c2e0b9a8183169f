// A journal in a temporary directory, in front of an origin in memory.
#pragma once

#include <random>

#include "journal/journal.hpp"
#include "journal/setup.hpp"
#include "read/cached_file.hpp"

namespace hepdeck::test {

using Random = std::mt19937_64;
using Extents = std::vector<Extent>;

Bytes random_bytes(std::size_t size, std::uint64_t seed);
/// Returns between 1 and `count` extents of a file. They may overlap, and come in any order.
Extents random_extents(Random& random, std::uint64_t file_size, std::uint64_t count, std::uint64_t longest);

class MemoryOrigin final : public Origin {
 public:
  explicit MemoryOrigin(Bytes bytes) : content(std::move(bytes)) {}
  void fetch(const Pieces& pieces, FetchOptions options, Done done) override;

  Bytes content;
  /// The extents that the last fetch asked for.
  Extents asked;
  bool failing = false;
};

class JournalFixture {
 public:
  explicit JournalFixture(std::uint64_t limit = kDefaultLimit);
  JournalFixture(const JournalFixture&) = delete;
  JournalFixture& operator=(const JournalFixture&) = delete;
  ~JournalFixture();

  /// Each file gets a Journal of its own, as if another process had opened it.
  [[nodiscard]] std::shared_ptr<CachedFile> open(const std::shared_ptr<MemoryOrigin>& origin,
                                                 const std::string& address = "a", Identity identity = {}) const;
  /// Opens, reads all and closes. Returns the bytes that came from the origin.
  std::uint64_t read_all(const std::shared_ptr<MemoryOrigin>& origin, const std::string& address = "a",
                         Identity identity = {});
  [[nodiscard]] std::string entry(const std::string& address = "a") const;
  [[nodiscard]] std::vector<std::string> segments(const std::string& address = "a") const;
  /// Returns the bytes allocated for everything in the directory.
  [[nodiscard]] std::uint64_t disk_use() const;
  /// Reads one count from the counters file.
  [[nodiscard]] std::uint64_t count(Count which) const;

  std::string directory;
  std::shared_ptr<Counters> counters;

 private:
  [[nodiscard]] std::string counters_path() const { return directory + ".counters"; }
};

std::shared_ptr<MemoryOrigin> make_origin(std::size_t size, std::uint64_t seed = 1);
/// Reads `extents`, and returns whether the read completes with the origin's bytes.
bool reads_correctly(CachedFile& file, const MemoryOrigin& origin, const Extents& extents);
void flip_bit(const std::string& path, std::uint64_t position);

}  // namespace hepdeck::test
