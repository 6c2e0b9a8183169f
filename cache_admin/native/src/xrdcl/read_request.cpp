#include "xrdcl/read_request.hpp"

#include <XrdOuc/XrdOucCRC.hh>

#include <algorithm>
#include <cstring>
#include <limits>

namespace hepdeck {
namespace {

constexpr std::uint64_t kPageSize = 4096;

// Pages are aligned in the file, so the first and the last may be short.
std::vector<std::uint32_t> page_checksums(const Piece& piece) {
  std::vector<std::uint32_t> checksums;
  for (std::uint64_t at = piece.start; at < piece.stop();) {
    const Piece page = piece.part(at, std::min(piece.stop(), ((at / kPageSize) + 1) * kPageSize));
    checksums.push_back(XrdOucCRC::Calc32C(page.data.data(), page.data.size()));
    at = page.stop();
  }
  return checksums;
}

}  // namespace

ReadRequest ReadRequest::vector(const XrdCl::ChunkList& chunks, void* buffer, Timeout timeout) {
  ReadRequest request{.kind = Kind::kVector, .chunks = chunks, .timeout = timeout};
  // Given one buffer, XrdCl fills it with the chunks end to end, and ignores theirs.
  if (auto* next = static_cast<std::byte*>(buffer)) {
    for (XrdCl::ChunkInfo& chunk : request.chunks) {
      chunk.buffer = next;
      next += chunk.length;
    }
  }
  return request;
}

std::optional<Pieces> ReadRequest::pieces(std::uint64_t file_size) const {
  Pieces pieces;
  for (const XrdCl::ChunkInfo& chunk : chunks) {
    // The protocol's offsets are signed.
    if (chunk.buffer == nullptr || chunk.offset > std::numeric_limits<std::int64_t>::max()) return std::nullopt;
    const std::uint64_t size = std::min<std::uint64_t>(chunk.length, file_size - std::min(file_size, chunk.offset));
    if (kind == Kind::kVector && size < chunk.length) return std::nullopt;
    pieces.push_back({.start = chunk.offset, .data = {static_cast<std::byte*>(chunk.buffer), size}});
  }
  if (pieces.empty() || total_size(pieces) > std::numeric_limits<std::uint32_t>::max()) return std::nullopt;
  return pieces;
}

Response ReadRequest::response(const Pieces& pieces) const {
  const auto size = static_cast<std::uint32_t>(total_size(pieces));
  const Piece& first = pieces.front();
  if (kind == Kind::kPlain) {
    return Response::of(std::make_unique<XrdCl::ChunkInfo>(first.start, size, first.data.data()));
  }
  if (kind == Kind::kPages) {
    return Response::of(std::make_unique<XrdCl::PageInfo>(first.start, size, first.data.data(), page_checksums(first)));
  }
  auto info = std::make_unique<XrdCl::VectorReadInfo>();
  info->SetSize(size);
  info->GetChunks() = chunks;
  return Response::of(std::move(info));
}

Status ReadRequest::send_to(XrdCl::File& file, XrdCl::ResponseHandler* handler) const {
  if (kind == Kind::kVector) return file.VectorRead(chunks, nullptr, handler, timeout);
  const XrdCl::ChunkInfo& only = chunks.front();
  if (kind == Kind::kPages) return file.PgRead(only.offset, only.length, only.buffer, handler, timeout);
  return file.Read(only.offset, only.length, only.buffer, handler, timeout);
}

Status blank_on_failure(const XrdCl::ChunkInfo& chunk, XrdCl::ResponseHandler* handler, const Request& read) {
  const auto blank_unless = [chunk](const Status& status) {
    if (!status.IsOK() && chunk.buffer != nullptr) std::memset(chunk.buffer, 0, chunk.length);
  };
  const auto reply = std::make_shared<Reply>(handler);
  Status status = guarded([&] {
    return call(read, [reply, blank_unless](Response response) {
      blank_unless(response.status);
      reply->send(std::move(response));
    });
  });
  if (!status.IsOK()) reply->cancel();
  blank_unless(status);
  return status;
}

}  // namespace hepdeck
