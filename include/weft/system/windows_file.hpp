#pragma once

#include "weft/system/file_calls.hpp"

#ifdef _WIN32

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <memory>
#include <thread>
#include <vector>

#include "weft/system/windows_api.hpp"
#include "weft/system/windows_permissions.hpp"

namespace weft::detail {
namespace windows {

inline const FileApi& files() { return api<FileApi>(); }

/// Standard libraries differ in which of Windows' errors they know, and weft's logic depends on these.
inline std::error_code last_error() {
  using enum std::errc;
  switch (const Word code = ::GetLastError()) {
    case file_not_found:
    case path_not_found: return std::make_error_code(no_such_file_or_directory);
    case access_denied: return std::make_error_code(permission_denied);
    case sharing_violation: return std::make_error_code(device_or_resource_busy);
    case 80:   // ERROR_FILE_EXISTS
    case 183:  // ERROR_ALREADY_EXISTS
      return std::make_error_code(file_exists);
    case 39:    // ERROR_HANDLE_DISK_FULL
    case 112:   // ERROR_DISK_FULL
    case 1295:  // ERROR_DISK_QUOTA_EXCEEDED
      return std::make_error_code(no_space_on_device);
    case 123:  // ERROR_INVALID_NAME
      return std::make_error_code(invalid_argument);
    default: return {static_cast<int>(code), std::system_category()};
  }
}

/// Tries for a second, since virus scanners hold new files briefly, and a removed file keeps its name while it is open.
template <class Attempt> std::error_code patiently(const Attempt& succeeds) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (!succeeds()) {
    const std::error_code error = last_error();
    const bool may_pass = error == std::errc::permission_denied || error == std::errc::device_or_resource_busy;
    if (!may_pass || std::chrono::steady_clock::now() > give_up) return error;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return {};
}

inline std::intptr_t open(const std::filesystem::path& path, Word access, Word disposition, Word flags,
                          void* security = nullptr, Word sharing = share_all) {
  SecurityAttributes attributes{.descriptor = security};
  return reinterpret_cast<std::intptr_t>(
      files().open(path.c_str(), access, sharing, &attributes, disposition, flags, nullptr));
}

using Handle = std::unique_ptr<void, int (*)(void*)>;

/// An existing file or folder, or null.
inline Handle handle_of(const std::filesystem::path& path, Word access) {
  const std::intptr_t handle = open(path, access, open_existing, also_folders);
  return {handle == -1 ? nullptr : pointer(handle), files().close.address};
}

inline bool has_attribute(const std::filesystem::path& path, Word attribute) {
  const Word attributes = files().attributes(path.c_str());
  return attributes != ~Word{0} && (attributes & attribute) != 0;
}

inline FileStatus status_from(void* file) {
  if (files().type(file) != on_disk) return {FileStatus::Kind::stream};
  FileInformation found{};
  if (files().information(file, &found) == 0) return {};
  const auto joined = [](Word high, Word low) { return std::uint64_t{high} << 32U | low; };
  return {(found.attributes & is_folder) != 0 ? FileStatus::Kind::folder : FileStatus::Kind::file,
          joined(found.size_high, found.size_low),
          {found.volume, joined(found.index_high, found.index_low)},
          joined(found.written[1], found.written[0])};
}

inline Word at_once(std::size_t count) { return static_cast<Word>(std::min(count, std::size_t{1} << 24U)); }

/// The rename of NTFS since Windows 10, which also replaces a file that somebody is reading.
inline bool rename_as_posix_does(const std::filesystem::path& from, const std::filesystem::path& to) {
  constexpr int rename_with_flags = 22;
  constexpr Word replace_with_posix_semantics = 3;
  const std::wstring name = std::filesystem::path(to).make_preferred();
  const RenameInformation head{replace_with_posix_semantics, nullptr, static_cast<Word>(name.size() * 2), 0};
  std::vector<char> request(sizeof head + head.name_bytes);
  std::memcpy(request.data(), &head, offsetof(RenameInformation, name));
  std::memcpy(request.data() + offsetof(RenameInformation, name), name.data(), head.name_bytes);
  const Handle file = handle_of(from, may_delete);
  return file &&
         files().set_information(file.get(), rename_with_flags, request.data(), static_cast<Word>(request.size())) != 0;
}

}  // namespace windows

inline FileStatus status_at(const std::filesystem::path& path) {
  const windows::Handle file = windows::handle_of(path, 0);
  return file ? windows::status_from(file.get()) : FileStatus{};
}

inline File::File(std::string path, Mode mode, const std::string& predecessor) : path_(std::move(path)) {
  using namespace windows;
  const std::filesystem::path name = checked_path(path_);
  const bool reads = mode == Mode::read || mode == Mode::inspect;
  const char* const verb = reads ? "open" : "create";
  if (mode != Mode::create && has_attribute(name, is_folder))
    fail_file(verb, path_, std::make_error_code(std::errc::is_a_directory));
  const Word disposition = reads ? open_existing : mode == Mode::create ? create_new : create_always;
  auto security = predecessor.empty() ? std::vector<char>() : security_of(predecessor, access_list_information);
  const std::error_code error = patiently([&] {
    handle_ = open(name, reads ? generic_read : generic_write, disposition, mode == Mode::inspect ? the_link_itself : 0,
                   security.empty() ? nullptr : security.data());
    return is_open();
  });
  if (error) fail_file(verb, path_, error);
}

inline std::error_code File::release() noexcept {
  const bool has_failed = windows::files().close(windows::pointer(std::exchange(handle_, closed))) == 0;
  return has_failed ? windows::last_error() : std::error_code();
}

inline FileStatus File::status() const {
  const FileStatus status = windows::status_from(windows::pointer(handle_));
  if (status.kind == FileStatus::Kind::missing) fail_file("inspect", path_, windows::last_error());
  return status;
}

inline std::size_t File::read_some(void* out, std::size_t count) {
  const std::size_t got = read_some_at(offset_, out, count);
  offset_ += got;
  return got;
}

inline std::size_t File::read_some_at(std::uint64_t offset, void* out, std::size_t count) const {
  using namespace windows;
  Overlapped place(offset);
  Word got = 0;
  if (files().read(pointer(handle_), out, at_once(count), &got, &place) != 0) return got;
  if (const Word code = ::GetLastError(); code == end_of_file || code == broken_pipe) return 0;
  fail_file("read", path_, last_error());
}

inline std::size_t File::write_some(std::string_view bytes) {
  using namespace windows;
  Overlapped place(offset_);
  Word put = 0;
  if (files().write(pointer(handle_), bytes.data(), at_once(bytes.size()), &put, &place) == 0)
    fail_file("write", path_, last_error());
  offset_ += put;
  return put;
}

inline void File::seek(std::uint64_t offset) {
  if (status().kind == FileStatus::Kind::stream)
    fail_file("seek in", path_, std::make_error_code(std::errc::invalid_seek));
  offset_ = offset;
}

inline void File::sync() const {
  using namespace windows;
  if (files().type(pointer(handle_)) == on_disk && files().flush(pointer(handle_)) == 0)
    fail_file("write", path_, last_error());
}

// Nobody else can read a locked byte, so it is one that no file has.
inline bool File::lock(bool waits) const {
  constexpr windows::Word fail_at_once = 1, exclusive = 2;
  windows::Overlapped place(std::uint64_t{1} << 62U);
  return windows::files().lock(windows::pointer(handle_), exclusive | (waits ? 0 : fail_at_once), 0, 1, 0, &place) != 0;
}

inline File File::duplicate() const {
  using namespace windows;
  constexpr Word same_access = 2;
  void *const process = files().this_process(), *copy = nullptr;
  if (files().duplicate(process, pointer(handle_), process, &copy, 0, 0, same_access) == 0)
    fail_file("open", path_, last_error());
  return {path_, reinterpret_cast<std::intptr_t>(copy)};
}

// A folder cannot be locked, so this holds a file in it that nobody else can open, and that goes with its process.
inline FolderLock::FolderLock(const std::string& folder)
    : file_(join_path(folder, ".weft-lock"), File::closed), is_held_(true) {
  using namespace windows;
  const std::filesystem::path name = checked_path(file_.path());
  const auto take = [&] {
    while (file_.handle_ = open(name, may_delete | generic_write, open_always, delete_on_close, nullptr, 0),
           !file_.is_open() && ::GetLastError() == sharing_violation) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return file_.is_open();
  };
  if (const std::error_code error = patiently(take)) fail_file("write to", folder, error);
}

inline FolderLock::~FolderLock() = default;

inline void replace_file(const std::string& from, const std::string& to) {
  using namespace windows;
  constexpr Word replace_and_write_through = 1 | 8;
  const std::filesystem::path old_name = checked_path(from), new_name = checked_path(to);
  const std::error_code error = patiently([&] {
    return rename_as_posix_does(old_name, new_name) ||
           files().move(old_name.c_str(), new_name.c_str(), replace_and_write_through) != 0;
  });
  if (error) fail_file("replace", to, error);
}

// Only some file systems can do this, and only for a user who may write to the folder.
inline void sync_folder(const std::string& folder) {
  using namespace windows;
  if (const Handle opened = handle_of(checked_path(join_path(folder, ".")), generic_write)) files().flush(opened.get());
}

inline std::string behind_links(const std::string& path) {
  return windows::has_attribute(checked_path(path), windows::is_link) ? real_path(path) : path;
}

// MinGW's <filesystem> does not see links.
inline std::string real_path(const std::string& path) {
  using namespace windows;
  std::error_code error;
  const std::filesystem::path whole = std::filesystem::absolute(checked_path(path), error);
  if (error) fail_file("find", path, error);
  const Handle file = handle_of(whole, 0);
  if (!file && !whole.has_relative_path()) return path_text(whole);
  if (!file) return path_text(system_path(real_path(path_text(whole.parent_path()))) / whole.filename());
  std::wstring real(files().final_path(file.get(), nullptr, 0, 0), L'\0');
  real.resize(files().final_path(file.get(), real.data(), static_cast<Word>(real.size()), 0));
  if (real.empty()) fail_file("find", path, last_error());
  // With its prefix, the path could not be joined with a slash.
  constexpr std::wstring_view prefix = LR"(\\?\)", of_a_share = LR"(\\?\UNC)";
  if (real.starts_with(of_a_share)) return path_text(L'\\' + real.substr(of_a_share.size()));
  return path_text(real.substr(real.starts_with(prefix) ? prefix.size() : 0));
}

}  // namespace weft::detail

#endif
