// Handlers for ROOT's plug-in manager. They open http and mounted files by plug-in URL with ROOT's XRootD classes, and
// so through the cache. Cling compiles them, which leaves the native libraries independent of ROOT's version.
//
// The handlers name no XRootD class: that would load XrdCl, which the runners' parent must not do.
#pragma once

#include <TClass.h>
#include <TEnv.h>
#include <TFile.h>
#include <TList.h>
#include <TPluginManager.h>
#include <TSystem.h>
#include <TUrl.h>
#include <dlfcn.h>

#include <ROOT/RRawFile.hxx>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

namespace hepdeck {

class RootHandlers {
 public:
  static TFile* OpenHttp(const char* url, const char* option) {
    if (const char* plugin_url = OnlyReads(option) && !NeedsDavix() ? PluginUrl(url) : nullptr) {
      return OpenAs(plugin_url, url, option, "", ROOT::RCompressionSetting::EDefaults::kUseCompiledDefault);
    }
    TPluginHandler* original = Handler("TFile", Scheme(url).c_str());
    return original != nullptr ? reinterpret_cast<TFile*>(original->ExecPlugin(2, url, option)) : nullptr;
  }

  /// Opens a WebDAV or Pelican URL, for which ROOT passes more arguments than for http.
  static TFile* OpenDav(const char* url, const char* option, const char* title, int compress) {
    if (const char* plugin_url = OnlyReads(option) && !NeedsDavix() ? PluginUrl(url) : nullptr) {
      return OpenAs(plugin_url, url, option, title, compress);
    }
    TPluginHandler* original = Handler("TFile", Scheme(url).c_str());
    if (original == nullptr) return nullptr;
    return reinterpret_cast<TFile*>(original->ExecPlugin(4, url, option, title, compress));
  }

  /// Opens a roots:// URL. ROOT takes that scheme for its own retired protocol, and not for XRootD over TLS.
  static TFile* OpenTls(const char* url, const char* option, const char* title, int compress, int network = 0) {
    TPluginHandler* xrootd = Handler("TFile", "root:");
    if (xrootd == nullptr) return nullptr;
    return reinterpret_cast<TFile*>(xrootd->ExecPlugin(5, url, option, title, compress, network));
  }

  /// Connects to a roots:// server, for wildcards.
  static TSystem* ConnectTls(const char* url, bool owns) {
    TPluginHandler* xrootd = Handler("TSystem", "root:");
    return xrootd != nullptr ? reinterpret_cast<TSystem*>(xrootd->ExecPlugin(2, url, owns)) : nullptr;
  }

  /// Opens a local path. ROOT has taken "file:" off `name`.
  static TFile* OpenPath(const char* name, const char* option, const char* title, int compress) {
    if (TPluginHandler* other = Handler("TFile", name)) {  // such as the handler for XML files
      return reinterpret_cast<TFile*>(other->ExecPlugin(4, name, option, title, compress));
    }
    const std::string location = "file:" + std::string(name);
    TUrl url(location.c_str());
    const TString path = url.GetFile();
    const bool plain = OnlyReads(option) && *url.GetAnchor() == '\0' && !path.EndsWith(".zip");
    const char* plugin_url = plain && MayHaveMounts() ? PluginUrl(path) : nullptr;
    if (plugin_url == nullptr) return new TFile(location.c_str(), option, title, compress);
    // An RNTuple opens its file again by this URL, and understands only an absolute one.
    url.SetFile(std::filesystem::absolute(path.Data()).c_str());
    TFile* file = OpenAs(plugin_url, url.GetUrl(), option, title, compress);
    if (file != nullptr) file->SetName(path);
    return file;
  }

  /// Opens an http URL for RNTuple. ROOT consults no handler for an RNTuple's path.
  static ROOT::Internal::RRawFile* OpenRaw(std::string_view url, ROOT::Internal::RRawFile::ROptions options) {
    const bool through_plugin = !NeedsDavix() && PluginUrl(std::string(url).c_str()) != nullptr;
    TPluginHandler* handler = Handler("ROOT::Internal::RRawFile", through_plugin ? "root:" : Scheme(url).c_str());
    if (handler == nullptr) return nullptr;
    return reinterpret_cast<ROOT::Internal::RRawFile*>(handler->ExecPlugin(2, &url, &options));
  }

  /// Registers `method` ahead of ROOT's own handlers, since the first that matches is used. The list of handlers is
  /// private, so it is reached through the dictionary.
  static void AddFirst(const char* base, const char* pattern, const char* method) {
    gPluginMgr->AddHandler(base, pattern, "hepdeck::RootHandlers", __FILE__, method);
    const auto offset = TPluginManager::Class()->GetDataMemberOffset("fHandlers");
    if (offset == 0) return;
    TList* handlers = *reinterpret_cast<TList**>(reinterpret_cast<char*>(gPluginMgr) + offset);
    handlers->AddFirst(handlers->Remove(handlers->LastLink()));
  }

 private:
  /// Returns the scheme and its colon. hepdeck's patterns need "://", so this name finds ROOT's own handler.
  static std::string Scheme(std::string_view url) { return std::string(url.substr(0, url.find(':') + 1)); }

  static TPluginHandler* Handler(const char* base, const char* url) {
    TPluginHandler* handler = gPluginMgr->FindHandler(base, url);
    return handler != nullptr && handler->LoadPlugin() == 0 ? handler : nullptr;
  }

  static bool OnlyReads(TString option) {
    option.ToUpper();
    return option.IsNull() || option == "READ" || option == "READ_WITHOUT_GLOBALREGISTRATION";
  }

  /// Whether the user has given Davix, ROOT's HTTP client, credentials or trust settings that the plug-in cannot use.
  static bool NeedsDavix() {
    for (const char* name : {"GSI.UserProxy", "GSI.UserCert", "GSI.CAdir", "S3.AccessKey"}) {
      if (gEnv->Defined((std::string("Davix.") + name).c_str())) return true;
    }
    const TString check = gEnv->GetValue("Davix.GSI.CACheck", "y");
    return check.BeginsWith("n") || check == "0" || check == "false" || std::getenv("S3_ACCESS_KEY") != nullptr;
  }

  static std::string Library(int xrootd) {
    const std::string_view source = __FILE__;
    return std::string(source.substr(0, source.rfind('/'))) + "/_lib/libhepdeck_xrdcl-" + std::to_string(xrootd) +
           ".so";
  }

  /// Slow mounts are set either in the environment, or by a process that has loaded the plug-in library itself.
  static bool MayHaveMounts() {
    const char* mounts = std::getenv("HEPDECK_MOUNTS");
    const auto is_loaded = [](int xrootd) {
      return dlopen(Library(xrootd).c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr;
    };
    return (mounts != nullptr && *mounts != '\0') || is_loaded(5) || is_loaded(6);
  }

  /// Returns the major version of the XrdCl that ROOT has loaded, or 0. Its version record starts with its number.
  static int XrootdVersion() {
    const char* path = gSystem->DynamicPathName("libNetxNG", true);
    void* client = path != nullptr ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    const void* record = client != nullptr ? dlsym(client, "XrdCl_") : nullptr;
    delete[] path;
    return record != nullptr ? *static_cast<const int*>(record) / 10000 : 0;
  }

  /// Returns the plug-in URL of `location`, or null if it should be read as it is.
  static const char* PluginUrl(const char* location) {
    // Load XrdCl first: it loads the plug-in library as it starts, and must not find it half loaded.
    if (Handler("TFile", "root:") == nullptr) return nullptr;
    static void* const library = dlopen(Library(XrootdVersion()).c_str(), RTLD_NOW);
    void* function = library != nullptr ? dlsym(library, "hepdeck_plugin_url") : nullptr;
    return function != nullptr ? reinterpret_cast<const char* (*)(const char*)>(function)(location) : nullptr;
  }

  /// Opens `plugin_url` as a TNetXNGFile that has the user's `name` for the file.
  static TFile* OpenAs(const char* plugin_url, const char* name, const char* option, const char* title, int compress) {
    static TPluginHandler* const named = [] {
      gPluginMgr->AddHandler("hepdeck::Named", "*", "TNetXNGFile", "NetxNG",
                             "TNetXNGFile(const char*,const char*,Option_t*,const char*,Int_t,Int_t,Bool_t)");
      return Handler("hepdeck::Named", nullptr);
    }();
    return reinterpret_cast<TFile*>(named->ExecPlugin(7, plugin_url, name, option, title, compress, 0, false));
  }
};

}  // namespace hepdeck
