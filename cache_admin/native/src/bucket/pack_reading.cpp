#include "bucket/pack_reading.hpp"

#include "read/carving.hpp"

namespace hepdeck::bucket {
namespace {

// In blocks. A gap of 256 KiB passes sooner than a further request.
constexpr std::uint64_t kLongestGap = 16;
constexpr std::uint64_t kLongestRequest = 256;
constexpr std::uint64_t kBytesAtOnce = 32UL << 20;

// A piece that lies within one block.
struct Scrap {
  std::uint64_t offset = 0;
  Piece piece;

  [[nodiscard]] std::uint64_t block() const { return offset / kBlockSize; }
};

struct Request {
  const Pack* pack = nullptr;
  /// Ascending.
  std::vector<Scrap> scraps;

  [[nodiscard]] Slice slice() const {
    const std::uint64_t start = scraps.front().block() * kBlockSize;
    const std::uint64_t stop = std::min((scraps.back().block() + 1) * kBlockSize, pack->payload_size);
    return {.key = pack->key, .start = start, .size = stop - start};
  }
};

Pieces carve_pack(const Pack& pack, const Pieces& wanted, const auto& take) {
  const auto bounds = [](const Placed& range) { return std::pair(range.extent.start, range.extent.stop); };
  return carve(wanted, pack.ranges, bounds, take);
}

void add_scrap(std::vector<Request>& requests, const Pack& pack, const Scrap& scrap) {
  const Request* last = requests.empty() ? nullptr : &requests.back();
  if (last == nullptr || last->pack != &pack || scrap.block() > last->scraps.back().block() + 1 + kLongestGap ||
      scrap.block() >= last->scraps.front().block() + kLongestRequest) {
    requests.push_back({.pack = &pack, .scraps = {}});
  }
  requests.back().scraps.push_back(scrap);
}

// Leaves in `wanted` what none of `packs` has.
std::vector<Request> plan_requests(const Packs& packs, Pieces& wanted) {
  std::vector<Request> requests;
  for (const SharedPack& pack : packs) {
    wanted = carve_pack(*pack, wanted, [&](const Piece& part, const Placed& range) {
      for (std::uint64_t at = part.start; at < part.stop();) {
        const std::uint64_t offset = range.offset + (at - range.extent.start);
        const std::uint64_t stop = std::min(part.stop(), at + kBlockSize - (offset % kBlockSize));
        add_scrap(requests, *pack, {.offset = offset, .piece = part.part(at, stop)});
        at = stop;
      }
    });
  }
  return requests;
}

// Returns the pieces whose blocks are not sound.
Pieces unpack(const Request& request, ByteView body) {
  const std::uint64_t body_start = request.slice().start;
  Pieces failed;
  std::optional<std::uint64_t> block;
  bool sound = false;
  for (const Scrap& scrap : request.scraps) {
    if (block != scrap.block()) {
      block = scrap.block();
      const std::uint64_t start = *block * kBlockSize;
      const std::uint64_t size = std::min(kBlockSize, request.pack->payload_size - start);
      sound = start - body_start + size <= body.size() &&
              hash64(body.subspan(start - body_start, size)) == request.pack->block_checksums[*block];
    }
    if (sound) {
      std::ranges::copy(body.subspan(scrap.offset - body_start, scrap.piece.data.size()), scrap.piece.data.begin());
    } else {
      failed.push_back(scrap.piece);
    }
  }
  return failed;
}

// Returns the pieces that were not filled, and takes the packs at fault out of `packs`.
Pieces carry_out(Objects& objects, std::span<const Request> requests, Packs& packs, Reading& reading) {
  Pieces failed;
  std::set<const Pack*> at_fault;
  while (!requests.empty()) {
    std::vector<Slice> slices;
    for (std::uint64_t size = 0; slices.size() < requests.size() && size < kBytesAtOnce; size += slices.back().size) {
      slices.push_back(requests[slices.size()].slice());
      reading.bytes_moved += slices.back().size;
    }
    for (const auto& body : objects.get(slices)) {
      const Request& request = requests.front();
      requests = requests.subspan(1);
      const Pieces lost = unpack(request, body ? ByteView(*body) : ByteView());
      if (lost.empty()) continue;
      failed.insert(failed.end(), lost.begin(), lost.end());
      at_fault.insert(request.pack);
      if (body) reading.damaged.insert(request.pack->key);
      reading.outdated |= !body;
    }
  }
  std::erase_if(packs, [&](const SharedPack& pack) { return at_fault.contains(pack.get()); });
  return failed;
}

// Joins those that follow each other, in the file and in memory.
Pieces in_order(Pieces pieces) {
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
  for (const SharedPack& pack : packs) carve_pack(*pack, wanted, [&](const Piece&, const Placed&) { found = true; });
  return found;
}

Reading read_packs(Objects& objects, Packs packs, const Pieces& wanted) {
  Reading reading;
  for (Pieces open = wanted; !open.empty();) {
    const std::vector<Request> requests = plan_requests(packs, open);
    reading.rest.insert(reading.rest.end(), open.begin(), open.end());
    open = in_order(carry_out(objects, requests, packs, reading));
  }
  reading.rest = in_order(std::move(reading.rest));
  return reading;
}

Pieces pieces_of(const Pack& pack, Bytes& memory) {
  memory.resize(pack.payload_size);
  Pieces pieces;
  for (const Placed& range : pack.ranges) {
    pieces.push_back(
        {.start = range.extent.start, .data = std::span(memory).subspan(range.offset, range.extent.size())});
  }
  return pieces;
}

}  // namespace hepdeck::bucket
