#include "xrdcl/xrootd_origin.hpp"

#include <mutex>

namespace hepdeck {
namespace {

// These limits are XRootD's defaults. Asking a server for its own would cost a round trip, so lower limits are detected
// by the server's refusal.
constexpr std::size_t kMaxChunks = 1024;
constexpr std::size_t kMaxChunkSize = 2097136;
// Only a page read has checksums on the wire, and it takes a request for each piece.
constexpr std::size_t kMaxPageReads = 256;

// The requests that make up one fetch. It reports when the last has ended, since until then XrdCl may still write to
// the pieces.
class Fetch : public std::enable_shared_from_this<Fetch> {
 public:
  Fetch(std::shared_ptr<XrdCl::File> file, FetchOptions options, Done done)
      : file_(std::move(file)), options_(options), done_(std::move(done)) {}

  void start(const Pieces& pieces) {
    ask([&] {
      const bool singly = options_.checked && pieces.size() <= kMaxPageReads;
      Pieces group;
      for (const Piece& piece : pieces) {
        if (singly || piece.data.size() > kMaxChunkSize) {
          read({&piece, 1});
          continue;
        }
        group.push_back(piece);
        if (group.size() == kMaxChunks) read(std::exchange(group, {}));
      }
      if (!group.empty()) read(group);
    });
  }

 private:
  // Runs `requests` as one pending step, so that an early answer cannot end the fetch while more is being asked.
  template <typename Requests>
  void ask(const Requests& requests) {
    finish(guarded([&] {
             requests();
             return Status();
           }),
           true);
  }

  void read(std::span<const Piece> group) {
    const Request request = [&](XrdCl::ResponseHandler* handler) { return send(group, handler); };
    const Continuation then = [self = shared_from_this(), asked = Pieces(group.begin(), group.end())](
                                  const Response& response) { self->receive(asked, response); };
    {
      const std::scoped_lock lock(mutex_);
      ++pending_;
    }
    call_or_fail(request, then);
  }

  Status send(std::span<const Piece> group, XrdCl::ResponseHandler* handler) {
    const auto timeout = static_cast<Timeout>(options_.timeout);
    XrdCl::ChunkList chunks;
    for (const Piece& piece : group) {
      chunks.emplace_back(piece.start, static_cast<std::uint32_t>(piece.data.size()), piece.data.data());
    }
    if (chunks.size() > 1) return file_->VectorRead(chunks, nullptr, handler, timeout);
    const XrdCl::ChunkInfo& only = chunks.front();
    return options_.checked ? file_->PgRead(only.offset, only.length, only.buffer, handler, timeout)
                            : file_->Read(only.offset, only.length, only.buffer, handler, timeout);
  }

  void receive(const Pieces& asked, const Response& response) {
    if (asked.size() > 1 && response.status.code == XrdCl::errErrorResponse) {
      ask([&] {
        for (const Piece& piece : asked) read({&piece, 1});
      });
    } else {
      finish(response.status, response.bytes_read() == total_size(asked));
    }
  }

  void finish(const Status& status, bool whole) {
    {
      const std::scoped_lock lock(mutex_);
      if (outcome_.kind != Outcome::Kind::kFailed) {
        if (!status.IsOK()) {
          outcome_ = {.kind = Outcome::Kind::kFailed, .error = status};
        } else if (!whole) {
          outcome_.kind = Outcome::Kind::kShort;
        }
      }
      if (--pending_ > 0) return;
    }
    done_(outcome_);
  }

  std::shared_ptr<XrdCl::File> file_;
  FetchOptions options_;
  Done done_;
  std::mutex mutex_;
  std::size_t pending_ = 1;
  Outcome outcome_;
};

std::string trimmed(std::string text) {
  text.erase(text.find_last_not_of(std::string_view("\n \0", 3)) + 1);
  return text;
}

}  // namespace

void XrootdOrigin::fetch(const Pieces& pieces, FetchOptions options, Done done) {
  std::make_shared<Fetch>(file_, options, std::move(done))->start(pieces);
}

std::string on_own_connection(const std::string& url) {
  return url + (url.find('?') == std::string::npos ? '?' : '&') + "xrdcl.intent=hepdeck";
}

std::string describe(const Status& status) { return trimmed(status.ToStr()); }

Status with_note(Status status, const std::string& note) {
  const std::string message = trimmed(status.GetErrorMessage());
  status.SetErrorMessage(message.empty() ? note : message + " (" + note + ')');
  return status;
}

}  // namespace hepdeck
