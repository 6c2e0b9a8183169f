#include "origins/range_fetch.hpp"

#include <array>
#include <atomic>

#include "origins/source.hpp"

namespace hepdeck {
namespace {

// Apache answers more than 200 ranges with the whole file. This many also stay within nginx's 8 kB for a header.
constexpr std::size_t kMaxRanges = 190;
constexpr std::size_t kMaxRequests = 8;

// The servers, by hash, that have failed a request for several ranges. There is no lock, so a forked child may use it.
std::atomic<std::uint64_t>& slot_of(std::uint64_t server) {
  static std::array<std::atomic<std::uint64_t>, 256> servers{};
  return servers.at(server % servers.size());
}

std::uint64_t server_hash(const HttpFile& file) { return hash64(bytes_of(file.session->server())); }

// Returns the spans of `asked` that `parts` do not cover.
Spans unanswered(const Spans& asked, std::vector<BodyPart> parts) {
  std::ranges::sort(parts, {}, &BodyPart::start);
  Spans rest;
  for (Span span : asked) {
    for (const BodyPart& part : parts) {
      if (part.start <= span.start) span.start = std::max(span.start, part.start + part.bytes.size());
    }
    if (span.start < span.stop) rest.push_back(span);
  }
  return rest;
}

}  // namespace

void request_ranges(HttpSession& session, const Spans& spans, HttpSession::Answered answered) {
  // Allow for the parts' headers, and for gaps that the server chooses to send as well.
  std::uint64_t room = std::uint64_t{1} << 20U;
  for (const Span& span : spans) room += 2 * span.size();
  HttpRequest request;
  request.headers = {range_header(spans)};
  request.max_body = room;
  request.partial_only = true;
  session.send(std::move(request), std::move(answered));
}

void RangeFetch::start() {
  Spans spans;
  for (const Piece& piece : pieces_) spans.push_back({piece.start, piece.stop()});
  const std::uint64_t server = server_hash(*file_);
  std::unique_lock lock(mutex_);
  plan(spans, slot_of(server) == server);
  advance(std::move(lock));
}

void RangeFetch::plan(const Spans& spans, bool singly) {
  if (singly) {
    for (const Span& span : coalesced(spans)) waiting_.push_back({span});
    return;
  }
  const std::uint64_t head = file_->head.size();
  for (std::size_t first = 0; first < spans.size(); first += kMaxRanges) {
    const auto some = std::span(spans).subspan(first, std::min(kMaxRanges, spans.size() - first));
    Spans group(some.begin(), some.end());
    // Without an ETag, the file's first bytes in the same answer show that it has not been replaced.
    if (file_->etag.empty() && group.front().start > head) {
      group.insert(group.begin(), {0, head});
    } else if (file_->etag.empty()) {
      group.front() = {0, std::max(head, group.front().stop)};
    }
    waiting_.push_back(std::move(group));
  }
}

void RangeFetch::advance(std::unique_lock<std::mutex> lock) {
  const bool stopped = !status_.IsOK() || whole_only_;
  if (stopped) waiting_.clear();
  if (running_ == 0 && waiting_.empty()) {
    if (stopped || !std::exchange(needs_head_check_, false)) {
      lock.unlock();
      ended_(status_, whole_only_);
      return;
    }
    waiting_.push_back({{0, file_->head.size()}});
  }
  std::vector<Spans> starting;
  for (; !waiting_.empty() && running_ < kMaxRequests; ++running_, waiting_.pop_front()) {
    starting.push_back(std::move(waiting_.front()));
  }
  lock.unlock();
  for (const Spans& spans : starting) {
    request_ranges(*file_->session, spans, [self = shared_from_this(), spans](const HttpResponse& response) {
      std::unique_lock held(self->mutex_);
      --self->running_;
      if (self->status_.IsOK()) self->receive(spans, response);
      self->advance(std::move(held));
    });
  }
}

void RangeFetch::receive(const Spans& asked, const HttpResponse& response) {
  const auto parts = response.status == 206 ? parts_of(response) : std::vector<BodyPart>();
  const auto is_known = [&](const BodyPart& part) { return file_->matches(part); };
  if (response.status == 206 && !(file_->matches(response) && std::ranges::all_of(parts, is_known))) {
    status_ = changed_while_read();
    return;
  }
  for (const BodyPart& part : parts) take(part);
  const bool has_etag = !file_->etag.empty() && response.headers.contains("etag");
  if (!has_etag && !parts.empty() && parts.front().start != 0) needs_head_check_ = true;

  const Spans rest = unanswered(asked, parts);
  if (rest.empty()) return;
  const long status = response.status;
  const bool declined = status == 200 || status == 206 || status == 400 || status == 416 || status == 501 ||
                        (status == 0 && !response.unreachable);
  if (asked.size() > 1 && declined) {
    const std::uint64_t server = server_hash(*file_);
    slot_of(server) = server;
    plan(rest, true);
  } else if (asked.size() == 1 && rest.front().start > asked.front().start) {
    // Some servers limit the length of a range.
    plan(rest, true);
  } else if (status == 200) {
    whole_only_ = true;
  } else {
    status_ = status == 416 ? changed_while_read() : failure_of(response);
  }
}

void RangeFetch::take(const BodyPart& part) {
  const std::uint64_t stop = part.start + part.bytes.size();
  std::uint64_t used = 0;
  for (auto piece = std::ranges::upper_bound(pieces_, part.start, {}, &Piece::stop);
       piece != pieces_.end() && piece->start < stop; ++piece) {
    const Piece common = piece->part(std::max(piece->start, part.start), std::min(piece->stop(), stop));
    std::ranges::copy(part.bytes.subspan(common.start - part.start, common.data.size()), common.data.begin());
    used += common.data.size();
  }
  const std::uint64_t spare = part.bytes.size() - used;
  const std::uint64_t checked = part.start == 0 ? std::min<std::uint64_t>(spare, file_->head.size()) : 0;
  file_->counters->add(Count::kChecked, checked);
  file_->counters->add(Count::kUnused, spare - checked);
}

}  // namespace hepdeck
