#include "xrdcl/xrootd_origin.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "base/disk.hpp"
#include "base/hash.hpp"
#include "http/credentials.hpp"
#include "read/address.hpp"
#include "xrdcl/liveness.hpp"

namespace hepdeck {
namespace {

// These limits are XRootD's defaults. Asking a server for its own would cost a round trip, so lower limits are detected
// by the server's refusal.
constexpr std::size_t kMaxChunks = 1024;
constexpr std::size_t kMaxChunkSize = 2097136;
// Only a page read has checksums on the wire, and it takes a request for each piece.
constexpr std::size_t kMaxPageReads = 256;

// Only these refusals are about a vector read's form. After any other, single reads would only add to the load.
bool refuses_form(const Status& status) {
  constexpr std::array kCodes{kXR_ArgInvalid, kXR_ArgTooLong, kXR_InvalidRequest, kXR_NoMemory, kXR_Unsupported};
  return status.code == XrdCl::errErrorResponse &&
         std::ranges::any_of(kCodes, [&](XErrorCode code) { return std::cmp_equal(status.errNo, +code); });
}

// A server has no code for a vector read past the end of a file, only these words.
bool is_past_end(const Status& status) {
  const std::string& message = status.GetErrorMessage();
  return message.find("readv past EOF") != std::string::npos || message.find("illegal seek") != std::string::npos;
}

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
    if (is_past_end(response.status)) {
      finish({}, false);
    } else if (asked.size() > 1 && refuses_form(response.status)) {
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
        if (status.code == XrdCl::errOperationInterrupted) {
          outcome_ = {.kind = Outcome::Kind::kFailed, .error = with_note(status, "the server has fallen silent")};
        } else if (!status.IsOK()) {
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

std::string without_end(std::string text) {
  text.erase(text.find_last_not_of(std::string_view("\n \0", 3)) + 1);
  return text;
}

}  // namespace

XrootdOrigin::XrootdOrigin(std::shared_ptr<XrdCl::File> file, std::shared_ptr<Counters> counters)
    : file_(std::move(file)), counters_(std::move(counters)) {
  std::string url;
  file_->GetProperty("LastURL", url);
  server_.FromString(url);
}

void XrootdOrigin::fetch(const Pieces& pieces, FetchOptions options, Done done) {
  // In a forked child, XrdCl would accept a read of an inherited file, and never answer it.
  if (!file_->IsOpen()) {
    done({.kind = Outcome::Kind::kFailed, .error = Status(XrdCl::stError, XrdCl::errInvalidSession)});
    return;
  }
  const auto watched = [wait = wait_for_server(server_, counters_), done = std::move(done)](const Outcome& outcome) {
    done(outcome);
  };
  std::make_shared<Fetch>(file_, options, watched)->start(pieces);
}

std::string on_own_connection(const std::string& url) {
  std::string credentials = find_bearer_token();
  if (const auto certificate = find_certificate()) {
    const auto status = status_of(resolved(certificate->certificate));
    if (status) credentials += std::to_string(status->st_mtim.tv_sec) + std::to_string(status->st_mtim.tv_nsec);
  }
  const std::string edition = hex(hash64(bytes_of(credentials))).substr(0, 8);
  return url + (url.find('?') == std::string::npos ? '?' : '&') + "xrdcl.intent=hepdeck-" + edition;
}

std::string describe(const Status& status) { return without_end(status.ToStr()); }

Status with_note(Status status, const std::string& note) {
  const std::string message = without_end(status.GetErrorMessage());
  status.SetErrorMessage(message.empty() ? note : message + " (" + note + ')');
  return status;
}

}  // namespace hepdeck
