#include "fixture.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "content/sample.hpp"
#include "content/sharing.hpp"
#include "journal/layout.hpp"

namespace hepdeck::test {

Bytes random_bytes(std::size_t size, std::uint64_t seed) {
  Random random(seed);
  Bytes bytes;
  while (bytes.size() < size) put_fixed(bytes, random());
  bytes.resize(size);
  return bytes;
}

Extents random_extents(Random& random, std::uint64_t file_size, std::uint64_t count, std::uint64_t longest) {
  Extents extents(1 + (random() % count));
  for (Extent& extent : extents) {
    extent.start = random() % file_size;
    extent.stop = std::min(file_size, extent.start + (random() % longest));
  }
  return extents;
}

void MemoryOrigin::fetch(const Pieces& pieces, FetchOptions /*options*/, Done done) {
  asked.clear();
  for (const Piece& piece : pieces) {
    asked.push_back({.start = piece.start, .stop = piece.stop()});
    if (!failing) std::ranges::copy(ByteView(content).subspan(piece.start, piece.data.size()), piece.data.begin());
  }
  done({.kind = failing ? Outcome::Kind::kFailed : Outcome::Kind::kComplete, .error = {}});
}

JournalFixture::JournalFixture(std::uint64_t limit)
    : directory(std::filesystem::temp_directory_path() / "hepdeck-XXXXXX") {
  REQUIRE(::mkdtemp(directory.data()) != nullptr);
  counters = std::make_shared<Counters>(counters_path());
  prepare_journal(directory, {.limit = limit});
}

JournalFixture::~JournalFixture() {
  std::error_code ignored;
  std::filesystem::remove_all(directory, ignored);
  std::filesystem::remove(counters_path(), ignored);
}

std::shared_ptr<CachedFile> JournalFixture::open(const std::shared_ptr<MemoryOrigin>& origin,
                                                 const std::string& address, Identity identity) const {
  identity.address = address;
  identity.size = origin->content.size();
  Sample sample(identity.size);
  origin->fetch(sample.pieces(), {}, [](const Outcome&) {});
  sample.describe(identity);
  Journal journal(directory, counters);
  return CachedFile::open(origin, &journal, counters, identity, sample.head());
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the cache on disk
std::uint64_t JournalFixture::read_all(const std::shared_ptr<MemoryOrigin>& origin, const std::string& address,
                                       Identity identity) {
  const std::uint64_t before = count(Count::kFromOrigin);
  const auto file = open(origin, address, std::move(identity));
  CHECK(reads_correctly(*file, *origin, {{0, origin->content.size()}}));
  file->close();
  return count(Count::kFromOrigin) - before;
}

std::string JournalFixture::entry(const std::string& address) const {
  return child_path(directory, entry_name(address));
}

std::vector<std::string> JournalFixture::segments(const std::string& address) const {
  std::vector<std::string> paths;
  for (const std::string& name : names_in(entry(address))) {
    if (!is_note_name(name) && !is_mark_name(name)) paths.push_back(child_path(entry(address), name));
  }
  return paths;
}

std::uint64_t JournalFixture::disk_use() const {
  std::uint64_t total = 0;
  for (const auto& item : std::filesystem::recursive_directory_iterator(directory)) {
    if (const auto status = status_of(item.path())) total += allocated_bytes(*status);
  }
  return total;
}

std::uint64_t JournalFixture::count(Count which) const {
  Bytes word(8);
  REQUIRE(Descriptor(counters_path(), O_RDONLY).read(word.size() * static_cast<std::uint64_t>(which), word));
  return Cursor(word).fixed();
}

std::shared_ptr<MemoryOrigin> make_origin(std::size_t size, std::uint64_t seed) {
  return std::make_shared<MemoryOrigin>(random_bytes(size, seed));
}

bool reads_correctly(CachedFile& file, const MemoryOrigin& origin, const Extents& extents) {
  std::vector<Bytes> buffers;
  buffers.reserve(extents.size());
  Pieces pieces;
  for (const Extent& extent : extents) pieces.push_back({extent.start, buffers.emplace_back(extent.size())});
  bool complete = false;
  file.read(pieces, {}, [&](const Outcome& outcome) { complete = outcome.kind == Outcome::Kind::kComplete; });
  return complete && std::ranges::all_of(pieces, [&](const Piece& piece) {
           return piece.data.empty() ||
                  std::memcmp(piece.data.data(), &origin.content[piece.start], piece.data.size()) == 0;
         });
}

void flip_bit(const std::string& path, std::uint64_t position) {
  const Descriptor file(path, O_RDWR);
  Bytes byte(1);
  REQUIRE(file.read(position, byte));
  byte[0] ^= std::byte{1} << (position % 8);
  REQUIRE(file.write(position, byte));
}

}  // namespace hepdeck::test
