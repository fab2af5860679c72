//! SQLite files in which every page ends with a checksum, so that damage is never taken for data.
//!
//! A checksum in each row would not do: a flipped bit in an inner page hides rows that are sound.
//! So this wraps the `xRead` and `xWrite` of SQLite's own file layer (its "VFS").

#![allow(unsafe_code, reason = "a VFS can only be written against SQLite's C interface")]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr;
use std::slice;
use std::sync::Once;

use rusqlite::{Connection, OpenFlags, ffi};

const VFS_NAME: &CStr = c"calc-checksummed";
/// SQLite's default. A file whose header gives another size is damaged.
const PAGE_BYTES: usize = 4096;
const CHECKSUM_BYTES: usize = 4;
/// The file's header is read by itself, and then again as part of the first page.
const HEADER_BYTES: usize = 100;

/// Opens a file that exists, and may be empty. Reading a damaged page fails as `DatabaseCorrupt`.
pub(super) fn open(path: &Path) -> rusqlite::Result<Connection> {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(register);
    // SQLite falls back to read-only where it may not write.
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags_and_vfs(path, flags, VFS_NAME)?;
    let mut reserved = CHECKSUM_BYTES as c_int;
    // SAFETY: the connection is open, and this control takes a pointer to one int.
    unsafe {
        let (control, bytes) = (ffi::SQLITE_FCNTL_RESERVE_BYTES, (&raw mut reserved).cast());
        ffi::sqlite3_file_control(connection.handle(), ptr::null(), control, bytes);
    }
    Ok(connection)
}

/// The offset is part of it, so that a sound page in the wrong place fails too.
fn checksum(page: &[u8], offset: i64) -> [u8; CHECKSUM_BYTES] {
    let mut sum = crc32fast::Hasher::new();
    sum.update(&offset.to_le_bytes());
    sum.update(&page[..PAGE_BYTES - CHECKSUM_BYTES]);
    sum.finalize().to_le_bytes()
}

/// The methods of one open file. They lie in the space that SQLite allocates for it, after what
/// the system's VFS uses.
#[repr(C)]
struct Methods {
    wrapped: ffi::sqlite3_io_methods,
    system: ffi::sqlite3_io_methods,
}

#[repr(C)]
struct Vfs {
    wrapped: ffi::sqlite3_vfs,
    system: *mut ffi::sqlite3_vfs,
    methods_offset: usize,
}

fn register() {
    // SAFETY: the default VFS is static. The new one is leaked, since SQLite keeps it for good.
    unsafe {
        let system = ffi::sqlite3_vfs_find(ptr::null());
        let Some(defaults) = system.as_ref() else { return };
        let methods_offset = (defaults.szOsFile as usize).next_multiple_of(align_of::<Methods>());
        let wrapped = ffi::sqlite3_vfs {
            zName: VFS_NAME.as_ptr(),
            szOsFile: (methods_offset + size_of::<Methods>()) as c_int,
            xOpen: Some(open_file),
            ..*defaults
        };
        let vfs = Box::into_raw(Box::new(Vfs { wrapped, system, methods_offset }));
        ffi::sqlite3_vfs_register(vfs.cast(), 0);
    }
}

unsafe extern "C" fn open_file(
    vfs: *mut ffi::sqlite3_vfs,
    name: *const c_char,
    file: *mut ffi::sqlite3_file,
    flags: c_int,
    granted: *mut c_int,
) -> c_int {
    // SAFETY: `vfs` is the one that `register` made, so `file` has room for `Methods`.
    unsafe {
        let vfs = vfs.cast::<Vfs>();
        let Some(open) = (*(*vfs).system).xOpen else { return ffi::SQLITE_CANTOPEN };
        let status = open((*vfs).system, name, file, flags, granted);
        if status == ffi::SQLITE_OK && flags & ffi::SQLITE_OPEN_MAIN_DB != 0 {
            let system = *(*file).pMethods;
            // Version 1 has no memory mapping, which would read past the checks.
            let wrapped = ffi::sqlite3_io_methods {
                iVersion: 1,
                xRead: Some(read),
                xWrite: Some(write),
                xDeviceCharacteristics: Some(characteristics),
                ..system
            };
            let methods = file.byte_add((*vfs).methods_offset).cast::<Methods>();
            methods.write(Methods { wrapped, system });
            (*file).pMethods = methods.cast();
        }
        status
    }
}

/// Keeps SQLite from reading parts of pages, which could not be checked.
unsafe extern "C" fn characteristics(file: *mut ffi::sqlite3_file) -> c_int {
    // SAFETY: `open_file` gave this file its `Methods`.
    let of_system = unsafe {
        let methods = &*(*file).pMethods.cast::<Methods>();
        methods.system.xDeviceCharacteristics.map_or(0, |ask| ask(file))
    };
    of_system & !ffi::SQLITE_IOCAP_SUBPAGE_READ
}

unsafe extern "C" fn read(
    file: *mut ffi::sqlite3_file,
    buffer: *mut c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: `open_file` gave this file its `Methods`, and SQLite passes `length` bytes to fill.
    let (status, page) = unsafe {
        let methods = &*(*file).pMethods.cast::<Methods>();
        let Some(read) = methods.system.xRead else { return ffi::SQLITE_IOERR_READ };
        let status = read(file, buffer, length, offset);
        if status != ffi::SQLITE_OK && status != ffi::SQLITE_IOERR_SHORT_READ {
            return status;
        }
        (status, slice::from_raw_parts(buffer.cast::<u8>(), length as usize))
    };
    let is_new_file = || status != ffi::SQLITE_OK && offset == 0 && page.iter().all(|it| *it == 0);
    let is_sound = page.len() == PAGE_BYTES && page.ends_with(&checksum(page, offset));
    match is_sound || offset as usize + page.len() <= HEADER_BYTES || is_new_file() {
        true => status,
        false => ffi::SQLITE_CORRUPT,
    }
}

unsafe extern "C" fn write(
    file: *mut ffi::sqlite3_file,
    buffer: *const c_void,
    length: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: `open_file` gave this file its `Methods`, and SQLite passes `length` bytes to write.
    unsafe {
        let methods = &*(*file).pMethods.cast::<Methods>();
        let given = slice::from_raw_parts(buffer.cast::<u8>(), length as usize);
        let (Some(write), Ok(mut page)) =
            (methods.system.xWrite, <[u8; PAGE_BYTES]>::try_from(given))
        else {
            return ffi::SQLITE_IOERR_WRITE;
        };
        let sum = checksum(&page, offset);
        page[PAGE_BYTES - CHECKSUM_BYTES..].copy_from_slice(&sum);
        write(file, page.as_ptr().cast(), length, offset)
    }
}
