// Handlers for ROOT's plug-in manager that open http and mounted files with ROOT's XRootD classes, and so through the
// cache. Cling compiles them, which leaves the native libraries independent of ROOT's version.
//
// They name no XRootD class: that would load XrdCl, which the runners' parent must not do.
#pragma once

#include <TClass.h>
#include <TEnv.h>
#include <TFile.h>
#include <TList.h>
#include <TPluginManager.h>
#include <TUrl.h>
#include <dlfcn.h>

#include <ROOT/RRawFile.hxx>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

namespace hepdeck {

class Steering {
 public:
  static TFile* OpenHttp(const char* url, const char* option) {
    if (const char* steered = OnlyReads(option) && !NeedsDavix() ? Steered(url) : nullptr) {
      return OpenAs(steered, url, option, "", ROOT::RCompressionSetting::EDefaults::kUseCompiledDefault);
    }
    TPluginHandler* stock = Handler("TFile", Scheme(url).c_str());
    return stock != nullptr ? reinterpret_cast<TFile*>(stock->ExecPlugin(2, url, option)) : nullptr;
  }

  /// ROOT has taken "file:" off the name.
  static TFile* OpenPath(const char* name, const char* option, const char* title, int compress) {
    if (TPluginHandler* other = Handler("TFile", name)) {  // XML files have one
      return reinterpret_cast<TFile*>(other->ExecPlugin(4, name, option, title, compress));
    }
    const std::string location = "file:" + std::string(name);
    TUrl url(location.c_str());
    const TString path = url.GetFile();
    const bool plain = OnlyReads(option) && *url.GetAnchor() == '\0' && !path.EndsWith(".zip");
    const char* steered = plain && MayHaveMounts() ? Steered(path) : nullptr;
    if (steered == nullptr) return new TFile(location.c_str(), option, title, compress);
    // An RNTuple opens its file again by this URL, and understands only an absolute one.
    url.SetFile(std::filesystem::absolute(path.Data()).c_str());
    TFile* file = OpenAs(steered, url.GetUrl(), option, title, compress);
    if (file != nullptr) file->SetName(path);
    return file;
  }

  /// For RNTuple. ROOT asks no handler about a path.
  static ROOT::Internal::RRawFile* OpenRaw(std::string_view url, ROOT::Internal::RRawFile::ROptions options) {
    const bool steered = !NeedsDavix() && Steered(std::string(url).c_str()) != nullptr;
    TPluginHandler* handler = Handler("ROOT::Internal::RRawFile", steered ? "root:" : Scheme(url).c_str());
    if (handler == nullptr) return nullptr;
    return reinterpret_cast<ROOT::Internal::RRawFile*>(handler->ExecPlugin(2, &url, &options));
  }

  /// The first handler that matches is used, and ROOT's own may be there already. Only the dictionary reaches the list.
  static void AddFirst(const char* base, const char* pattern, const char* method) {
    gPluginMgr->AddHandler(base, pattern, "hepdeck::Steering", __FILE__, method);
    const auto offset = TPluginManager::Class()->GetDataMemberOffset("fHandlers");
    if (offset == 0) return;
    TList* handlers = *reinterpret_cast<TList**>(reinterpret_cast<char*>(gPluginMgr) + offset);
    handlers->AddFirst(handlers->Remove(handlers->LastLink()));
  }

 private:
  /// Our patterns want "://", so this finds the handler that ROOT would use without us.
  static std::string Scheme(std::string_view url) { return std::string(url.substr(0, url.find(':') + 1)); }

  static TPluginHandler* Handler(const char* base, const char* url) {
    TPluginHandler* handler = gPluginMgr->FindHandler(base, url);
    return handler != nullptr && handler->LoadPlugin() == 0 ? handler : nullptr;
  }

  static bool OnlyReads(TString option) {
    option.ToUpper();
    return option.IsNull() || option == "READ" || option == "READ_WITHOUT_GLOBALREGISTRATION";
  }

  /// Whether the user has given ROOT's own client credentials or trust that ours knows nothing of.
  static bool NeedsDavix() {
    for (const char* name : {"GSI.UserProxy", "GSI.UserCert", "GSI.CAdir", "S3.AccessKey"}) {
      if (gEnv->Defined((std::string("Davix.") + name).c_str())) return true;
    }
    const TString check = gEnv->GetValue("Davix.GSI.CACheck", "y");
    return check.BeginsWith("n") || check == "0" || check == "false" || std::getenv("S3_ACCESS_KEY") != nullptr;
  }

  static std::string Library() {
    const std::string_view source = __FILE__;
    return std::string(source.substr(0, source.rfind('/'))) + "/_lib/libhepdeck_xrdcl.so";
  }

  /// Mounts are named in the environment, or by a process that has loaded the library itself.
  static bool MayHaveMounts() {
    const char* mounts = std::getenv("HEPDECK_MOUNTS");
    return (mounts != nullptr && *mounts != '\0') || dlopen(Library().c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr;
  }

  static const char* Steered(const char* location) {
    // XrdCl first: it loads the library as it starts, and must not find it half loaded.
    if (Handler("TFile", "root:") == nullptr) return nullptr;
    void* library = dlopen(Library().c_str(), RTLD_NOW);
    void* steer = library != nullptr ? dlsym(library, "hepdeck_steer") : nullptr;
    return steer != nullptr ? reinterpret_cast<const char* (*)(const char*)>(steer)(location) : nullptr;
  }

  /// TNetXNGFile can go by another name than the URL that it reads.
  static TFile* OpenAs(const char* steered, const char* name, const char* option, const char* title, int compress) {
    static TPluginHandler* const named = [] {
      gPluginMgr->AddHandler("hepdeck::Named", "*", "TNetXNGFile", "NetxNG",
                             "TNetXNGFile(const char*,const char*,Option_t*,const char*,Int_t,Int_t,Bool_t)");
      return Handler("hepdeck::Named", nullptr);
    }();
    return reinterpret_cast<TFile*>(named->ExecPlugin(7, steered, name, option, title, compress, 0, false));
  }
};

}  // namespace hepdeck
