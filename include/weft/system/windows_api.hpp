#pragma once

#include <array>
#include <cstdint>

#include "weft/system/shared_library.hpp"

// The parts of Windows that weft calls. Every handle is a `void*`, and every BOOL and enum an `int`.
namespace weft::detail::windows {

using Word = std::uint32_t;

inline constexpr Word generic_read = 0x80000000, generic_write = 0x40000000, may_delete = 0x10000, share_all = 7;
inline constexpr Word create_new = 1, create_always = 2, open_existing = 3, open_always = 4;
inline constexpr Word also_folders = 0x02000000, the_link_itself = 0x00200000, delete_on_close = 0x04000000;
inline constexpr Word is_folder = 0x10, is_link = 0x400, on_disk = 1;
inline constexpr Word owner_information = 1, access_list_information = 4;

inline constexpr Word file_not_found = 2, path_not_found = 3, access_denied = 5, sharing_violation = 32;
inline constexpr Word end_of_file = 38, broken_pipe = 109;

struct SecurityAttributes {
  Word size = sizeof(SecurityAttributes);
  void* descriptor = nullptr;
  int is_inherited = 0;
};

struct Overlapped {
  explicit Overlapped(std::uint64_t offset) : low(static_cast<Word>(offset)), high(static_cast<Word>(offset >> 32U)) {}

  std::array<std::uintptr_t, 2> internal{};
  Word low, high;
  void* event = nullptr;
};

struct FileInformation {
  Word attributes;
  std::array<Word, 2> created, read, written;  // the low half first
  Word volume, size_high, size_low, links, index_high, index_low;
};

struct RenameInformation {
  Word flags;
  void* root;
  Word name_bytes;
  wchar_t name;  // the first of its characters
};

struct AccessList {
  std::uint16_t revision, size, entry_count, unused;
};

struct AccessEntry {
  std::uint8_t type, flags;
  std::uint16_t size;
  Word rights, who;  // the first of its words
};

struct FileApi {
  SharedLibrary library{"kernel32.dll"};

  Imported<void*(const wchar_t*, Word, Word, SecurityAttributes*, Word, Word, void*)> open{library, "CreateFileW"};
  Imported<int(void*)> close{library, "CloseHandle"};
  Imported<int(void*, void*, Word, Word*, Overlapped*)> read{library, "ReadFile"};
  Imported<int(void*, const void*, Word, Word*, Overlapped*)> write{library, "WriteFile"};
  Imported<int(void*)> flush{library, "FlushFileBuffers"};
  Imported<int(void*, Word, Word, Word, Word, Overlapped*)> lock{library, "LockFileEx"};
  Imported<void*()> this_process{library, "GetCurrentProcess"};
  Imported<int(void*, void*, void*, void**, Word, int, Word)> duplicate{library, "DuplicateHandle"};
  Imported<Word(void*)> type{library, "GetFileType"};
  Imported<int(void*, FileInformation*)> information{library, "GetFileInformationByHandle"};
  Imported<int(void*, int, void*, Word)> set_information{library, "SetFileInformationByHandle"};
  Imported<Word(const wchar_t*)> attributes{library, "GetFileAttributesW"};
  Imported<Word(void*, wchar_t*, Word, Word)> final_path{library, "GetFinalPathNameByHandleW"};
  Imported<int(const wchar_t*, const wchar_t*, Word)> move{library, "MoveFileExW"};
};

struct SecurityApi {
  SharedLibrary library{"advapi32.dll"};

  Imported<int(const wchar_t*, Word, void*, Word, Word*)> of_file{library, "GetFileSecurityW"};
  Imported<int(void*, void**, int*)> owner{library, "GetSecurityDescriptorOwner"};
  Imported<int(void*, int*, AccessList**, int*)> access_list{library, "GetSecurityDescriptorDacl"};
  Imported<int(AccessList*, Word, void**)> entry{library, "GetAce"};
  Imported<int(void*, int, void*, Word, Word*)> token_information{library, "GetTokenInformation"};
  Imported<int(void*, void*)> are_equal{library, "EqualSid"};
  Imported<int(void*, int)> is_well_known{library, "IsWellKnownSid"};
};

// NOLINTNEXTLINE(performance-no-int-to-ptr): a handle is a number
inline void* pointer(std::intptr_t handle) { return reinterpret_cast<void*>(handle); }

template <class Api> const Api& api() {
  static const Api functions;
  return functions;
}

}  // namespace weft::detail::windows
