// The rdfsampleinfo_ that local RDataFrame would give for a chunk's file. Cling compiles this, in a runner.
#pragma once

#include <ROOT/RDF/RMetaData.hxx>
#include <ROOT/RDF/RSample.hxx>
#include <ROOT/RDF/RSampleInfo.hxx>
#include <ROOT/RVersion.hxx>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hepdeck {

class WholeSample {
 public:
  /// Describes the file: it is opened as `read_as`, the user has called it `given`, and it has `entries` in all.
  static void Set(const std::string& read_as, const std::string& given, ULong64_t start, ULong64_t stop,
                  ULong64_t entries) {
    read_as_ = read_as;
    given_ = given;
    range_ = {start, stop};
    entries_ = entries;
    sample_.reset();
  }

  /// ROOT does not give out the sample that an RSampleInfo points to, so this makes an equal one.
  static void SetSample(unsigned id, const std::string& name, const std::string& json) {
    ROOT::RDF::Experimental::RMetaData metadata;
    ROOT::Internal::RDF::ImportJSON(metadata, json);
    sample_.emplace(name, std::vector<std::string>{"unused"}, std::vector<std::string>{given_}, metadata);
    sample_->SetSampleId(id);
  }

  /// The result lasts as long as the loop, as the user's expression may keep a reference.
  static const ROOT::RDF::RSampleInfo& Of(const ROOT::RDF::RSampleInfo& chunk) {
    std::string id = chunk.AsString();
    if (read_as_.empty()) {
      id = given_;
    } else if (id.rfind(read_as_, 0) == 0) {
      id.replace(0, read_as_.size(), given_);
    }
#if ROOT_VERSION_CODE >= ROOT_VERSION(6, 40, 0)
    info_ = ROOT::RDF::RSampleInfo(id, range_, sample_ ? &*sample_ : nullptr, entries_);
#else
    info_ = ROOT::RDF::RSampleInfo(id, range_, sample_ ? &*sample_ : nullptr);
#endif
    return info_;
  }

 private:
  static inline std::string read_as_;
  static inline std::string given_;
  static inline std::pair<ULong64_t, ULong64_t> range_;
  static inline ULong64_t entries_ = 0;
  static inline std::optional<ROOT::RDF::Experimental::RSample> sample_;
  static inline ROOT::RDF::RSampleInfo info_;
};

}  // namespace hepdeck
