#include "bucket/pack_reader.hpp"

#include "read/split_ranges.hpp"

namespace hepdeck::bucket {
namespace {

// Both limits are in blocks. Transferring a gap of 256 KiB takes less time than a further request.
constexpr std::uint64_t kLongestGap = 16;
constexpr std::uint64_t kLongestRequest = 256;
constexpr std::uint64_t kBytesAtOnce = 32UL << 20;

// A piece that lies within one block.
struct BlockPart {
  std::uint64_t offset = 0;
  Piece piece;

  [[nodiscard]] std::uint64_t block() const { return offset / kBlockSize; }
};

struct Request {
  const Pack* pack = nullptr;
  /// The parts are ascending.
  std::vector<BlockPart> parts;

  [[nodiscard]] Slice slice() const {
    const std::uint64_t start = parts.front().block() * kBlockSize;
    const std::uint64_t stop = std::min((parts.back().block() + 1) * kBlockSize, pack->payload_size);
    return {.key = pack->key, .start = start, .size = stop - start};
  }
};

Pieces split_by_pack(const Pack& pack, const Pieces& wanted, const auto& take) {
  const auto bounds = [](const PackRange& range) { return std::pair(range.extent.start, range.extent.stop); };
  return split_ranges(wanted, pack.ranges, bounds, take);
}

void add_block_part(std::vector<Request>& requests, const Pack& pack, const BlockPart& block_part) {
  const Request* last = requests.empty() ? nullptr : &requests.back();
  if (last == nullptr || last->pack != &pack || block_part.block() > last->parts.back().block() + 1 + kLongestGap ||
      block_part.block() >= last->parts.front().block() + kLongestRequest) {
    requests.push_back({.pack = &pack, .parts = {}});
  }
  requests.back().parts.push_back(block_part);
}

// Returns the requests for `wanted`, and leaves in `wanted` what none of `packs` has.
std::vector<Request> plan_requests(const Packs& packs, Pieces& wanted) {
  std::vector<Request> requests;
  for (const SharedPack& pack : packs) {
    wanted = split_by_pack(*pack, wanted, [&](const Piece& part, const PackRange& range) {
      for (std::uint64_t at = part.start; at < part.stop();) {
        const std::uint64_t offset = range.offset + (at - range.extent.start);
        const std::uint64_t stop = std::min(part.stop(), at + kBlockSize - (offset % kBlockSize));
        add_block_part(requests, *pack, {.offset = offset, .piece = part.part(at, stop)});
        at = stop;
      }
    });
  }
  return requests;
}

// Fills the request's pieces from `body`, and returns those whose blocks fail their checksums.
Pieces unpack(const Request& request, ByteView body) {
  const std::uint64_t body_start = request.slice().start;
  Pieces failed;
  std::optional<std::uint64_t> block;
  bool valid = false;
  for (const BlockPart& block_part : request.parts) {
    if (block != block_part.block()) {
      block = block_part.block();
      const std::uint64_t start = *block * kBlockSize;
      const std::uint64_t size = std::min(kBlockSize, request.pack->payload_size - start);
      valid = start - body_start + size <= body.size() &&
              hash64(body.subspan(start - body_start, size)) == request.pack->block_checksums[*block];
    }
    if (valid) {
      std::ranges::copy(body.subspan(block_part.offset - body_start, block_part.piece.data.size()),
                        block_part.piece.data.begin());
    } else {
      failed.push_back(block_part.piece);
    }
  }
  return failed;
}

// Sends `requests`. Returns the pieces that were not filled, and removes the packs at fault from `packs`.
Pieces send_requests(ObjectStore& objects, std::span<const Request> requests, Packs& packs, ReadResult& result) {
  Pieces failed;
  std::set<const Pack*> at_fault;
  while (!requests.empty()) {
    std::vector<Slice> slices;
    for (std::uint64_t size = 0; slices.size() < requests.size() && size < kBytesAtOnce; size += slices.back().size) {
      slices.push_back(requests[slices.size()].slice());
      result.bytes_moved += slices.back().size;
    }
    for (const auto& body : objects.get(slices)) {
      const Request& request = requests.front();
      requests = requests.subspan(1);
      const Pieces lost = unpack(request, body ? ByteView(*body) : ByteView());
      if (lost.empty()) continue;
      failed.insert(failed.end(), lost.begin(), lost.end());
      at_fault.insert(request.pack);
      if (body) result.damaged.insert(request.pack->key);
      result.outdated |= !body;
    }
  }
  std::erase_if(packs, [&](const SharedPack& pack) { return at_fault.contains(pack.get()); });
  return failed;
}

// Sorts `pieces`, and joins those that are adjacent both in the file and in memory.
Pieces sorted_and_joined(Pieces pieces) {
  std::ranges::sort(pieces, {}, &Piece::start);
  Pieces joined;
  for (const Piece& piece : pieces) {
    Piece* last = joined.empty() ? nullptr : &joined.back();
    if (last != nullptr && last->stop() == piece.start && std::to_address(last->data.end()) == piece.data.data()) {
      last->data = {last->data.data(), last->data.size() + piece.data.size()};
    } else {
      joined.push_back(piece);
    }
  }
  return joined;
}

}  // namespace

bool holds_any(const Packs& packs, const Pieces& wanted) {
  bool found = false;
  for (const SharedPack& pack : packs) {
    split_by_pack(*pack, wanted, [&](const Piece&, const PackRange&) { found = true; });
  }
  return found;
}

ReadResult read_packs(ObjectStore& objects, Packs packs, const Pieces& wanted) {
  ReadResult result;
  for (Pieces open = wanted; !open.empty();) {
    const std::vector<Request> requests = plan_requests(packs, open);
    result.rest.insert(result.rest.end(), open.begin(), open.end());
    open = sorted_and_joined(send_requests(objects, requests, packs, result));
  }
  result.rest = sorted_and_joined(std::move(result.rest));
  return result;
}

Pieces pieces_of(const Pack& pack, Bytes& memory) {
  memory.resize(pack.payload_size);
  Pieces pieces;
  for (const PackRange& range : pack.ranges) {
    pieces.push_back(
        {.start = range.extent.start, .data = std::span(memory).subspan(range.offset, range.extent.size())});
  }
  return pieces;
}

}  // namespace hepdeck::bucket
