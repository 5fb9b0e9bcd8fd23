#include "windows/windows_first.hpp"

#include "support/declarations.hpp"

namespace test {

namespace windows = tf::detail::windows;

static_assert(offsetof(windows::Overlapped, low) == offsetof(OVERLAPPED, Offset));
static_assert(offsetof(windows::FileInformation, written) == offsetof(BY_HANDLE_FILE_INFORMATION, ftLastWriteTime));
static_assert(offsetof(windows::FileInformation, index_low) == offsetof(BY_HANDLE_FILE_INFORMATION, nFileIndexLow));
static_assert(offsetof(windows::RenameInformation, name) == offsetof(FILE_RENAME_INFO, FileName));
static_assert(offsetof(windows::AccessList, entry_count) == offsetof(ACL, AceCount));
static_assert(offsetof(windows::AccessEntry, who) == offsetof(ACCESS_ALLOWED_ACE, SidStart));

TEST_CASE("the functions for files are declared as in <windows.h>") {
  Declarations<windows::FileApi> declared;
  CHECK_DECLARED(open, CreateFileW);
  CHECK_DECLARED(close, CloseHandle);
  CHECK_DECLARED(read, ReadFile);
  CHECK_DECLARED(write, WriteFile);
  CHECK_DECLARED(flush, FlushFileBuffers);
  CHECK_DECLARED(lock, LockFileEx);
  CHECK_DECLARED(this_process, GetCurrentProcess);
  CHECK_DECLARED(duplicate, DuplicateHandle);
  CHECK_DECLARED(type, GetFileType);
  CHECK_DECLARED(information, GetFileInformationByHandle);
  CHECK_DECLARED(set_information, SetFileInformationByHandle);
  CHECK_DECLARED(attributes, GetFileAttributesW);
  CHECK_DECLARED(final_path, GetFinalPathNameByHandleW);
  CHECK_DECLARED(move, MoveFileExW);
}

TEST_CASE("the functions for permissions are declared as in <windows.h>") {
  Declarations<windows::SecurityApi> declared;
  CHECK_DECLARED(of_file, GetFileSecurityW);
  CHECK_DECLARED(owner, GetSecurityDescriptorOwner);
  CHECK_DECLARED(access_list, GetSecurityDescriptorDacl);
  CHECK_DECLARED(entry, GetAce);
  CHECK_DECLARED(token_information, GetTokenInformation);
  CHECK_DECLARED(are_equal, EqualSid);
  CHECK_DECLARED(is_well_known, IsWellKnownSid);
}

}  // namespace test
