#include "origins/http_source.hpp"

#include <curl/curl.h>

#include <cstdlib>

#include "origins/range_fetch.hpp"
#include "read/cached_file.hpp"

namespace hepdeck {
namespace {

constexpr std::uint64_t kHead = CachedFile::kHeadSize;

// Returns the text of <getlastmodified> in a WebDAV response, whatever its namespace.
std::string modified_in(const HttpResponse& response) {
  std::string xml;
  std::ranges::transform(response.body, std::back_inserter(xml), std::to_integer<char>);
  const std::size_t tag_end = xml.find('>', xml.find("getlastmodified"));
  if (response.status != 207 || tag_end == std::string::npos) return "";
  return xml.substr(tag_end + 1, xml.find('<', tag_end) - tag_end - 1);
}

}  // namespace

HttpSource::HttpSource(std::string_view url, const std::shared_ptr<Counters>& counters)
    : file_(std::make_shared<HttpFile>(HttpFile{.session = std::make_shared<HttpSession>(url), .counters = counters})),
      download_(std::make_shared<Download>(counters)) {}

void HttpSource::open(Opened opened) {
  request_ranges(*file_->session, {{0, kHead}},
                 [self = shared_from_this(), opened = std::move(opened)](const auto& response) {
                   self->take_first_answer(response, opened);
                 });
}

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
    opened({.status = failure_of(response)});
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
      opened({.status = status});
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
  file_->session->send(std::move(request), [self = shared_from_this(), opened](const HttpResponse& properties) {
    opened(self->opening(modified_in(properties)));
  });
}

Source::Opening HttpSource::opening(const std::string& modified) const {
  Identity identity;
  identity.size = file_->size;
  identity.modified = static_cast<std::uint64_t>(std::max<time_t>(0, curl_getdate(modified.c_str(), nullptr)));
  identity.server = hash64(bytes_of(file_->session->server()));
  identity.stamp = hash64(bytes_of(file_->etag));
  return {.status = {}, .identity = identity};
}

void HttpSource::fetch(const Pieces& pieces, FetchOptions /*options*/, Done done) {
  if (pieces.back().stop() <= file_->head.size()) {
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
