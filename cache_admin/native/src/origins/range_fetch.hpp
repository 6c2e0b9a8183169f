// One fetch from an HTTP server, in as few requests as the server allows.
#pragma once

#include <deque>

#include "origins/http_file.hpp"
#include "read/piece.hpp"

namespace hepdeck {

/// Asks for `spans`. The transfer ends early if the answer is not a 206, or is far longer than they are.
void ask_for(HttpLink& link, const Spans& spans, HttpLink::Answered answered);

class RangeFetch : public std::enable_shared_from_this<RangeFetch> {
 public:
  /// With `whole_only`, the server ignores ranges, and the pieces are not filled.
  using Ended = std::function<void(const Status&, bool whole_only)>;

  RangeFetch(std::shared_ptr<const HttpFile> file, Pieces pieces, Ended ended)
      : file_(std::move(file)), pieces_(std::move(pieces)), ended_(std::move(ended)) {}

  void start();

 private:
  // All three with the lock held.
  void plan(const Spans& spans, bool singly);
  void receive(const Spans& asked, const HttpResponse& response);
  void take(const BodyPart& part);
  /// Sends what may be sent, or ends the fetch.
  void advance(std::unique_lock<std::mutex> lock);

  std::shared_ptr<const HttpFile> file_;
  Pieces pieces_;
  Ended ended_;

  std::mutex mutex_;
  std::deque<Spans> waiting_;
  std::size_t running_ = 0;
  /// Some bytes came in an answer that could not show which state of the file they are from.
  bool needs_proof_ = false;
  bool whole_only_ = false;
  Status status_;
};

}  // namespace hepdeck
