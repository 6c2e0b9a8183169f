#include "origins/http_source.hpp"

#include <curl/curl.h>

#include <cstdlib>

#include "content/sample.hpp"
#include "origins/pelican.hpp"
#include "origins/range_fetch.hpp"
#include "xrdcl/outage.hpp"

namespace hepdeck {
namespace {

constexpr std::uint64_t kHead = Sample::kHeadSize;

// Returns the text of <getlastmodified> in a WebDAV response, whatever its namespace.
std::string modified_in(const HttpResponse& response) {
  std::string xml;
  std::ranges::transform(response.body, std::back_inserter(xml), std::to_integer<char>);
  const std::size_t tag_end = xml.find('>', xml.find("getlastmodified"));
  if (response.status != 207 || tag_end == std::string::npos) return "";
  return xml.substr(tag_end + 1, xml.find('<', tag_end) - tag_end - 1);
}

}  // namespace

HttpSource::HttpSource(std::string url, const std::shared_ptr<Counters>& counters)
    : url_(std::move(url)),
      file_(std::make_shared<HttpFile>(HttpFile{.session = nullptr, .counters = counters})),
      download_(std::make_shared<Download>(counters)) {}

void HttpSource::open(Opened opened) {
  find_director(url_, [self = shared_from_this(), opened = std::move(opened)](const Status& status, const auto& url) {
    if (!status.IsOK()) {
      opened(failed_opening(status));
      return;
    }
    self->file_->session = std::make_shared<HttpSession>(url, self->file_->counters);
    request_ranges(*self->file_->session, {{0, kHead}},
                   [self, opened](const auto& response) { self->take_first_answer(response, opened); });
  });
}

std::string HttpSource::redirected_to() const { return file_->session ? file_->session->redirected_to() : ""; }

void HttpSource::take_first_answer(const HttpResponse& response, const Opened& opened) {
  if (response.status == 206) {
    const auto parts = parts_of(response);
    const auto size = parts.empty() ? std::nullopt : parts.front().file_size;
    if (size && parts.front().start == 0 && parts.front().bytes.size() >= std::min(*size, kHead)) {
      complete(response, *size, parts.front().bytes, opened);
      return;
    }
  } else if (response.status == 200) {
    const std::uint64_t size = std::strtoull(header_of(response, "content-length").c_str(), nullptr, 10);
    if (size > 0 && response.body.size() >= std::min(size, kHead)) {
      whole_only_ = true;
      complete(response, size, response.body, opened);
      return;
    }
  } else if (response.status != 416) {
    Opening failed = failed_opening(failure_of(response));
    failed.is_outage = failed.is_outage || is_unavailable(failed.status);
    opened(failed);
    return;
  }
  open_by_download(opened);
}

// Opens a file that is empty, or whose size the server does not report, by downloading it.
void HttpSource::open_by_download(const Opened& opened) {
  whole_only_ = true;
  download_->await(*file_->session, [self = shared_from_this(), opened](const Status& status) {
    const Download& download = *self->download_;
    if (status.IsOK()) {
      self->complete(download.response(), download.size(), download.head(kHead), opened);
    } else {
      opened(failed_opening(status));
    }
  });
}

void HttpSource::complete(const HttpResponse& response, std::uint64_t size, ByteView head, const Opened& opened) {
  file_->size = size;
  put_bytes(file_->head, head.first(std::min({head.size(), size, kHead})));
  file_->etag = header_of(response, "etag");
  file_->last_modified = header_of(response, "last-modified");
  if (!file_->etag.empty() || !file_->last_modified.empty()) {
    opened(opening(file_->last_modified));
    return;
  }
  // XRootD sends neither header, and reports the time only by WebDAV. If that fails too, the size and first bytes
  // identify the file.
  HttpRequest request;
  request.method = "PROPFIND";
  request.headers = {"Depth: 0"};
  request.max_body = std::uint64_t{1} << 16U;
  // The sample is fetched meanwhile, which saves a round trip.
  const auto pending = std::make_shared<std::atomic<int>>(whole_only_ ? 1 : 2);
  const auto modified = std::make_shared<std::string>();
  const auto end_one = [self = shared_from_this(), pending, modified, opened] {
    if (--*pending == 0) opened(self->opening(*modified));
  };
  if (!whole_only_) {
    const auto sample = std::make_shared<Sample>(size);
    fetch(sample->pieces(), {}, [self = shared_from_this(), sample, end_one](const Outcome& outcome) {
      if (outcome.kind == Outcome::Kind::kComplete) self->early_sample_ = sample;
      end_one();
    });
  }
  file_->session->send(std::move(request), [modified, end_one](const HttpResponse& properties) {
    *modified = modified_in(properties);
    end_one();
  });
}

Source::Opening HttpSource::opening(const std::string& modified) const {
  Identity identity;
  identity.size = file_->size;
  identity.modified = static_cast<std::uint64_t>(std::max<time_t>(0, curl_getdate(modified.c_str(), nullptr)));
  identity.server = hash64(bytes_of(file_->session->server()));
  identity.stamp = hash64(bytes_of(file_->etag));
  return {.status = {}, .identity = identity, .has_ranges = !whole_only_};
}

void HttpSource::fetch(const Pieces& pieces, FetchOptions /*options*/, Done done) {
  if (early_sample_ && !whole_only_) {
    const auto sample = std::exchange(early_sample_, nullptr);
    auto into = pieces.begin();
    for (const Piece& piece : sample->pieces()) std::ranges::copy(piece.data, (into++)->data.begin());
    done({});
  } else if (pieces.back().stop() <= file_->head.size()) {
    for (const Piece& piece : pieces) {
      std::ranges::copy(ByteView(file_->head).subspan(piece.start, piece.data.size()), piece.data.begin());
    }
    done({});
  } else if (whole_only_) {
    fetch_from_download(pieces, done);
  } else {
    const auto ended = [self = shared_from_this(), pieces, done](const Status& status, bool whole_only) {
      if (status.IsOK() && whole_only) {
        self->whole_only_ = true;
        self->fetch_from_download(pieces, done);
      } else {
        done(outcome_of(status));
      }
    };
    std::make_shared<RangeFetch>(file_, pieces, ended)->start();
  }
}

void HttpSource::fetch_from_download(const Pieces& pieces, const Done& done) {
  download_->await(*file_->session, [file = file_, download = download_, pieces, done](const Status& status) {
    if (!status.IsOK()) {
      done(outcome_of(status));
      return;
    }
    const bool same =
        download->size() == file->size && file->matches(download->response()) && download->head(kHead) == file->head;
    done(outcome_of(same ? download->read(pieces) : changed_while_read()));
  });
}

}  // namespace hepdeck
