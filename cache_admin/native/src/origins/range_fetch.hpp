// One fetch from an HTTP server, in as few requests as the server allows.
#pragma once

#include <deque>

#include "origins/http_file.hpp"
#include "read/piece.hpp"

namespace hepdeck {

/// Requests `spans`. The transfer ends early if the response is not a 206, or is far longer than they are.
void request_ranges(HttpSession& session, const Spans& spans, HttpSession::Answered answered);

class RangeFetch : public std::enable_shared_from_this<RangeFetch> {
 public:
  /// If `whole_only` is true, the server ignores ranges, and the pieces are not filled.
  using Ended = std::function<void(const Status&, bool whole_only)>;

  RangeFetch(std::shared_ptr<const HttpFile> file, Pieces pieces, Ended ended)
      : file_(std::move(file)), pieces_(std::move(pieces)), ended_(std::move(ended)) {}

  void start();

 private:
  // These three are called with `mutex_` held.
  void plan(const Spans& spans, bool singly);
  void receive(const Spans& asked, const HttpResponse& response);
  void take(const BodyPart& part);
  /// Sends waiting requests up to the limit, or ends the fetch.
  void advance(std::unique_lock<std::mutex> lock);

  std::shared_ptr<const HttpFile> file_;
  Pieces pieces_;
  Ended ended_;

  std::mutex mutex_;
  std::deque<Spans> waiting_;
  std::size_t running_ = 0;
  /// Some bytes came in a response that did not show the file's state, so the first bytes must be checked at the end.
  bool needs_head_check_ = false;
  bool whole_only_ = false;
  Status status_;
};

}  // namespace hepdeck
