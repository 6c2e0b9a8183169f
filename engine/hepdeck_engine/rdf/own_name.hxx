// What DefinePerSample sees of a file that is read by another URL than the user's. Cling compiles it, in a runner.
#pragma once

#include <ROOT/RDF/RMetaData.hxx>
#include <ROOT/RDF/RSample.hxx>
#include <ROOT/RDF/RSampleInfo.hxx>
#include <ROOT/RVersion.hxx>
#include <optional>
#include <string>
#include <vector>

namespace hepdeck {

class OwnName {
 public:
  static void Set(const std::string& read_as, const std::string& own) {
    read_as_ = read_as;
    own_ = own;
    sample_.reset();
  }

  /// ROOT does not give out the sample that an RSampleInfo points to, so this makes its like.
  static void SetSample(const std::string& name, const std::string& json) {
    ROOT::RDF::Experimental::RMetaData metadata;
    ROOT::Internal::RDF::ImportJSON(metadata, json);
    sample_.emplace(name, std::vector<std::string>{"unused"}, std::vector<std::string>{own_}, metadata);
  }

  /// It lasts as long as the loop, as the user's expression may keep a reference.
  static const ROOT::RDF::RSampleInfo& Of(const ROOT::RDF::RSampleInfo& info) {
    std::string id = info.AsString();
    if (id.rfind(read_as_, 0) == 0) id.replace(0, read_as_.size(), own_);
#if ROOT_VERSION_CODE >= ROOT_VERSION(6, 40, 0)
    info_ = ROOT::RDF::RSampleInfo(id, info.EntryRange(), sample_ ? &*sample_ : nullptr, info.NEntriesTotal());
#else
    info_ = ROOT::RDF::RSampleInfo(id, info.EntryRange(), sample_ ? &*sample_ : nullptr);
#endif
    return info_;
  }

 private:
  static inline std::string read_as_;
  static inline std::string own_;
  static inline std::optional<ROOT::RDF::Experimental::RSample> sample_;
  static inline ROOT::RDF::RSampleInfo info_;
};

}  // namespace hepdeck
