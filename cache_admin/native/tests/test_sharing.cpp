#include <doctest/doctest.h>

#include "content/sample.hpp"
#include "fixture.hpp"
#include "journal/inspection.hpp"

namespace hepdeck::test {
namespace {

// `name_size` is the size of the file's own key and name, after which come its dates.
std::shared_ptr<MemoryOrigin> root_file(std::uint32_t name_size) {
  auto origin = make_origin(50000);
  for (const auto& [offset, value] : {std::pair{0U, 0x726f6f74U}, {4U, 64000U}, {8U, 100U}, {28U, name_size}}) {
    for (unsigned byte = 0; byte < 4; ++byte) origin->content[offset + byte] = std::byte(value >> (24 - (8 * byte)));
  }
  return origin;
}

// Release 0.1.0 knew every file by its address, its times and its first 300 bytes.
void fill_as_released(const JournalFixture& fixture, const std::shared_ptr<MemoryOrigin>& origin, Identity identity) {
  identity.address = "a";
  identity.size = origin->content.size();
  identity.head = hash128(ByteView(origin->content).first(300));
  Journal journal(fixture.directory, fixture.counters);
  const auto file = CachedFile::open(origin, &journal, fixture.counters, identity, {});
  REQUIRE(reads_correctly(*file, *origin, {{0, 40000}}));
  file->close();
}

Identity copy_at(std::uint64_t server, std::uint64_t modified) {
  Identity identity;
  identity.server = identity.stamp = server;
  identity.modified = modified;
  return identity;
}

}  // namespace

TEST_CASE("an entry of release 0.1.0 stays warm, grows, and serves other replicas") {
  JournalFixture fixture;
  const auto origin = root_file(60);
  fill_as_released(fixture, origin, copy_at(1, 100));
  CHECK(fixture.read_all(origin, "a", copy_at(2, 200)) == 10000);
  CHECK(fixture.read_all(origin, "a", copy_at(1, 100)) == 0);
  CHECK(fixture.read_all(origin, "other name", copy_at(3, 300)) == 0);
  CHECK(cached_extents(fixture.entry()) == Extents{{0, 50000}});
  CHECK(fixture.read_all(origin, "a", copy_at(1, 101)) == 50000);
}

TEST_CASE("an entry of release 0.1.0 whose first bytes lack the date needs its own time") {
  JournalFixture fixture;
  const auto origin = root_file(400);
  fill_as_released(fixture, origin, copy_at(1, 100));
  CHECK(fixture.read_all(origin, "a", copy_at(2, 100)) == 10000);
  CHECK(fixture.read_all(origin, "a", copy_at(3, 200)) == 50000);
  CHECK(fixture.read_all(origin, "other name", copy_at(4, 300)) == 0);
}

TEST_CASE("a copy that was updated without a change of its size or its first 300 bytes is another file") {
  JournalFixture fixture;
  const auto origin = root_file(400);
  fixture.read_all(origin, "a", copy_at(1, 100));
  origin->content[509] ^= std::byte{1};
  origin->content[9000] ^= std::byte{1};
  CHECK(fixture.read_all(origin, "updated", copy_at(2, 200)) == 50000);
}

TEST_CASE("a name is not served offline from an entry that has taken another content") {
  JournalFixture fixture;
  const auto origin = root_file(60);
  fixture.read_all(origin, "a", copy_at(1, 100));
  fixture.read_all(origin, "other name", copy_at(2, 200));
  Journal journal(fixture.directory, fixture.counters);
  CHECK(journal.last_known("other name").has_value());
  fixture.read_all(make_origin(50000, 2), "a", copy_at(1, 300));
  CHECK_FALSE(journal.last_known("other name").has_value());
  CHECK(fixture.read_all(origin, "other name", copy_at(2, 200)) == 50000);
}

}  // namespace hepdeck::test
