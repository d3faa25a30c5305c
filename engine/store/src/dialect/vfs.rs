//! A layer over SQLite's file access, which zeroes the unused middle of each page on its way to
//! the database file.
//!
//! When SQLite rebalances a b-tree, copies of rows stay between a page's cell pointers and its
//! cells. `secure_delete` knows only the row's real place, and no statement but a whole `VACUUM`
//! reaches the copies. See "B-tree Pages" in <https://sqlite.org/fileformat2.html>.

use std::{
    ffi::{c_int, c_void},
    ops::Range,
    ptr, slice,
    sync::{Mutex, Once},
};

use atlas_model::lock;
use libsqlite3_sys::{
    SQLITE_IOERR_WRITE, SQLITE_OK, SQLITE_OPEN_MAIN_DB, sqlite3_file, sqlite3_filename,
    sqlite3_io_methods, sqlite3_vfs, sqlite3_vfs_find, sqlite3_vfs_register,
};

/// SQLite's default page size. Pages of another size are written as they are.
const PAGE_BYTES: usize = 4096;
/// The largest file whose pages are cleaned. A b-tree page is known by its first byte, which is 2
/// or more. Other pages begin with a page's number, whose first byte is that high only in a file of
/// twice this size.
const LARGEST_FILE: i64 = (1 << 24) * PAGE_BYTES as i64;
/// The page that holds the file's locks, and no data.
const LOCK_PAGE: u64 = (1 << 30) / PAGE_BYTES as u64 + 1;

/// One of SQLite's tables of functions with one of them replaced, and the table as it was.
#[repr(C)]
struct Layer<T: 'static> {
    own: T,
    below: &'static T,
}

/// Makes the layer the default for every connection that this process opens afterwards.
pub fn install() {
    static INSTALLED: Once = Once::new();
    // SAFETY: SQLite's own VFS is a static, and the copy is leaked, so both outlive their users.
    INSTALLED.call_once(|| unsafe {
        let below = sqlite3_vfs_find(ptr::null()).as_ref().expect("SQLite has a default VFS");
        let own = sqlite3_vfs { zName: c"atlas".as_ptr(), xOpen: Some(open), ..*below };
        sqlite3_vfs_register(Box::into_raw(Box::new(Layer { own, below })).cast(), 1);
    });
}

unsafe extern "C" fn open(
    vfs: *mut sqlite3_vfs,
    name: sqlite3_filename,
    file: *mut sqlite3_file,
    flags: c_int,
    granted: *mut c_int,
) -> c_int {
    /// The layers made so far: one for each kind of file system that has been met.
    static LAYERS: Mutex<Vec<&Layer<sqlite3_io_methods>>> = Mutex::new(Vec::new());
    // SAFETY: `vfs` is the layer that `install` registered, and the other arguments are passed on
    // as SQLite gave them. The methods of an open file are a static of SQLite's.
    unsafe {
        let below = (*vfs.cast::<Layer<sqlite3_vfs>>()).below;
        let code = below.xOpen.expect("a VFS opens files")(vfs, name, file, flags, granted);
        if code == SQLITE_OK
            && flags & SQLITE_OPEN_MAIN_DB != 0
            && let Some(below) = (*file).pMethods.as_ref()
        {
            let mut layers = lock(&LAYERS);
            let known = layers.iter().copied().find(|layer| ptr::eq(layer.below, below));
            let layer = known.unwrap_or_else(|| {
                let own = sqlite3_io_methods { xWrite: Some(write), ..*below };
                let layer = &*Box::leak(Box::new(Layer { own, below }));
                layers.push(layer);
                layer
            });
            (*file).pMethods = ptr::from_ref(layer).cast();
        }
        code
    }
}

unsafe extern "C" fn write(
    file: *mut sqlite3_file,
    bytes: *const c_void,
    count: c_int,
    offset: i64,
) -> c_int {
    // SAFETY: only files whose methods are a layer's get here, and SQLite gives `count` bytes.
    unsafe {
        let below = (*(*file).pMethods.cast::<Layer<sqlite3_io_methods>>()).below;
        let (Some(write), Some(measure)) = (below.xWrite, below.xFileSize) else {
            return SQLITE_IOERR_WRITE;
        };
        let mut size = 0;
        if let Ok(page) = slice::from_raw_parts(bytes.cast(), count as usize).try_into()
            && let Some(clean) = cleaned(page, offset as u64)
            && measure(file, &mut size) == SQLITE_OK
            && size < LARGEST_FILE
        {
            return write(file, clean.as_ptr().cast(), count, offset);
        }
        write(file, bytes, count, offset)
    }
}

/// The page with its unused middle zeroed, if that changes it.
fn cleaned(page: &[u8; PAGE_BYTES], offset: u64) -> Option<[u8; PAGE_BYTES]> {
    let number = offset / PAGE_BYTES as u64 + 1;
    // The first page holds only the schema.
    if !offset.is_multiple_of(PAGE_BYTES as u64) || number == 1 || is_pointer_map(number) {
        return None;
    }
    let unused = unused(page)?;
    page[unused.clone()].iter().any(|byte| *byte != 0).then(|| {
        let mut clean = *page;
        clean[unused].fill(0);
        clean
    })
}

/// Whether the page is a pointer map. One may begin like a b-tree page, so its number tells.
fn is_pointer_map(number: u64) -> bool {
    let spacing = PAGE_BYTES as u64 / 5 + 1;
    let map = (number - 2) / spacing * spacing + 2;
    number == map + u64::from(map == LOCK_PAGE)
}

/// What lies between a b-tree page's cell pointers and its cells.
fn unused(page: &[u8; PAGE_BYTES]) -> Option<Range<usize>> {
    let number_at = |at: usize| usize::from(u16::from_be_bytes([page[at], page[at + 1]]));
    let header = match page[0] {
        2 | 5 => 12,
        10 | 13 => 8,
        _ => return None,
    };
    let (pointers_end, cells) = (header + 2 * number_at(3), number_at(5));
    let is_sound = pointers_end <= cells
        && cells <= PAGE_BYTES
        && (header..pointers_end).step_by(2).all(|at| (cells..PAGE_BYTES).contains(&number_at(at)));
    is_sound.then_some(pointers_end..cells)
}

#[test]
fn only_the_middle_of_a_b_tree_page_is_zeroed() {
    let at = |number: u64| (number - 1) * PAGE_BYTES as u64;
    let mut leaf = [b'x'; PAGE_BYTES];
    leaf[..10].copy_from_slice(&[13, 0, 0, 0, 1, 15, 0, 0, 15, 0]);
    let mut expected = leaf;
    expected[10..15 << 8].fill(0);
    assert_eq!(cleaned(&leaf, at(3)), Some(expected));
    assert_eq!(cleaned(&expected, at(3)), None);
    for other in [at(1), at(2), at(822), at(3) + 512] {
        assert_eq!(cleaned(&leaf, other), None, "at {other}");
    }
    // An overflow page, and a cell that lies in the middle.
    for (place, byte) in [(0, 1), (8, 14)] {
        let mut page = leaf;
        page[place] = byte;
        assert_eq!(cleaned(&page, at(3)), None);
    }
}
