#include "read/staging_buffer.hpp"

#include <algorithm>

namespace hepdeck {

StagingBuffer::StagingBuffer(Pieces missing)
    // NOLINTNEXTLINE(modernize-avoid-c-arrays)
    : missing_(std::move(missing)), memory_(std::make_unique_for_overwrite<std::byte[]>(total_size(missing_))) {
  std::ranges::sort(missing_, {}, &Piece::start);
  std::span<std::byte> free(memory_.get(), total_size(missing_));
  for (const Piece& piece : missing_) {
    if (staged_.empty() || piece.start > staged_.back().stop()) {
      if (!staged_.empty()) free = free.subspan(staged_.back().data.size());
      staged_.push_back({.start = piece.start, .data = {}});
    }
    Piece& last = staged_.back();
    last.data = free.first(std::max(last.stop(), piece.stop()) - last.start);
  }
}

std::uint64_t StagingBuffer::share_of(const Pieces& parts) const {
  std::uint64_t share = 0;
  for (const Piece& piece : missing_) {
    auto part = std::ranges::upper_bound(parts, piece.start, {}, &Piece::stop);
    for (; part != parts.end() && part->start < piece.stop(); ++part) {
      share += std::min(part->stop(), piece.stop()) - std::max(part->start, piece.start);
    }
  }
  return share;
}

void StagingBuffer::deliver() const {
  auto source = staged_.begin();
  for (const Piece& piece : missing_) {
    while (source->stop() < piece.stop()) ++source;
    std::ranges::copy(source->part(piece.start, piece.stop()).data, piece.data.begin());
  }
}

}  // namespace hepdeck
