//! Address-space reservations and the mappings placed inside them.

use std::fs::File;
use std::io::{Error, Result};
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::{Mutex, PoisonError};

pub const CACHE_LINE: usize = 64;
pub const PAGE: usize = 4096;
pub const HUGE_PAGE: usize = 2 << 20;

#[derive(Clone, Copy)]
#[repr(i32)]
pub enum Access {
    None = libc::PROT_NONE,
    Read = libc::PROT_READ,
    Write = libc::PROT_READ | libc::PROT_WRITE,
    Execute = libc::PROT_READ | libc::PROT_EXEC,
}

/// A range of addresses that is unmapped on drop. Whoever hands out pointers into it answers for their lifetime.
pub struct Mapping {
    start: usize,
    size: usize,
}

const ANONYMOUS: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;

/// # Safety
/// With `MAP_FIXED`, nothing may depend on what the range held.
unsafe fn map(at: usize, size: usize, access: Access, flags: i32, fd: i32, offset: u64) -> Result<usize> {
    // SAFETY: the caller's condition is the only way in which a new mapping can harm anything.
    let start = unsafe { libc::mmap(at as *mut _, size, access as i32, flags, fd, offset as i64) };
    if start == libc::MAP_FAILED { Err(Error::last_os_error()) } else { Ok(start as usize) }
}

impl Mapping {
    /// Zeroed memory that costs nothing until touched: at `preferred` if that range is free, else anywhere.
    pub fn anonymous(preferred: usize, size: usize, access: Access) -> Result<Self> {
        // SAFETY: without MAP_FIXED the address is a hint.
        Ok(Self { start: unsafe { map(preferred, size, access, ANONYMOUS, -1, 0) }?, size })
    }

    /// Like [`Self::anonymous`], but only these parts of the range count against the limit on the address space.
    /// The gaps stay free, so the range must be one where the system puts nothing by itself.
    pub fn sparse(start: usize, size: usize, parts: impl IntoIterator<Item = Range<usize>>) -> Result<Self> {
        let flags = ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
        let part = |Range { start: offset, end }| {
            // SAFETY: this replaces nothing.
            let start = unsafe { map(start + offset, end - offset, Access::Write, flags, -1, 0) }?;
            Ok(Self { start, size: end - offset })
        };
        parts.into_iter().map(part).collect::<Result<Vec<_>>>()?.into_iter().for_each(std::mem::forget);
        Ok(Self { start, size })
    }

    /// Zeroed memory that stays shared with the copies that `fork` makes.
    pub fn shared(size: usize) -> Result<Self> {
        // SAFETY: the kernel picks the address.
        Ok(Self { start: unsafe { map(0, size, Access::Write, libc::MAP_SHARED | libc::MAP_ANONYMOUS, -1, 0) }?, size })
    }

    /// A read-only view of a whole file.
    pub fn of_file(file: &File) -> Result<Self> {
        let size = file.metadata()?.len() as usize;
        // SAFETY: the kernel picks the address.
        Ok(Self { start: unsafe { map(0, size, Access::Read, libc::MAP_SHARED, file.as_raw_fd(), 0) }?, size })
    }

    /// Two views of the same zeroed memory: one to execute and one to write.
    pub fn executable_with_alias(size: usize) -> Result<(Self, Self)> {
        // SAFETY: the name is terminated.
        let fd = unsafe { libc::memfd_create(c"pronto-code".as_ptr(), libc::MFD_CLOEXEC) };
        if fd < 0 {
            return Err(Error::last_os_error());
        }
        // SAFETY: the descriptor is new, so nothing else owns it.
        let file = unsafe { File::from_raw_fd(fd) };
        file.set_len(size as u64)?;
        // SAFETY: the kernel picks the address.
        let view = |access| unsafe { map(0, size, access, libc::MAP_SHARED, fd, 0) }.map(|start| Self { start, size });
        Ok((view(Access::Execute)?, view(Access::Write)?))
    }

    #[inline]
    pub fn start(&self) -> usize {
        self.start
    }

    pub fn contains(&self, address: usize) -> bool {
        address.wrapping_sub(self.start) < self.size
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the range is mapped for as long as `self` lives.
        unsafe { std::slice::from_raw_parts(self.start as *const u8, self.size) }
    }

    /// Replaces part of the range with a private copy of part of a file.
    ///
    /// # Safety
    /// Nothing may depend on what that part held.
    pub unsafe fn overlay(&self, at: usize, size: usize, access: Access, file: &File, offset: u64) -> Result<()> {
        assert!(self.contains(at) && self.contains(at + size - 1));
        // SAFETY: the range is ours, and the caller gives up its content.
        unsafe { map(at, size, access, libc::MAP_PRIVATE | libc::MAP_FIXED, file.as_raw_fd(), offset) }.map(drop)
    }

    /// Makes some pages of this executable view, which a file has overlaid, show `alias` again with the same content.
    pub fn adopt_pages(&self, alias: &Self, pages: Range<usize>) -> Result<()> {
        let (content, size) = (self.bytes()[pages.clone()].to_vec(), pages.len());
        let [view, alias] = [self, alias].map(|mapping| (mapping.start + pages.start) as *mut libc::c_void);
        // SAFETY: the pages keep their content, and the last step swaps them at once, so they can be running meanwhile.
        let is_done = unsafe {
            std::ptr::copy_nonoverlapping(content.as_ptr(), alias.cast(), size);
            // A size of 0 asks for one more view of shared memory.
            let fresh = libc::mremap(alias, 0, size, libc::MREMAP_MAYMOVE);
            libc::mprotect(fresh, size, Access::Execute as i32) == 0
                && libc::mremap(fresh, size, size, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, view) == view
        };
        if is_done { Ok(()) } else { Err(Error::last_os_error()) }
    }

    pub fn protect(&self, at: usize, size: usize, access: Access) -> Result<()> {
        assert!(self.contains(at) && self.contains(at + size - 1));
        // SAFETY: the range is ours, and a wrong protection faults rather than corrupts.
        let status = unsafe { libc::mprotect(at as *mut _, size, access as i32) };
        if status == 0 { Ok(()) } else { Err(Error::last_os_error()) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is ours.
        unsafe { libc::munmap(self.start as *mut _, self.size) };
    }
}

/// Gives whole pages back to the system. Anonymous ones then read as zeros.
///
/// # Safety
/// Nothing may depend on what they held.
pub unsafe fn discard(at: usize, size: usize) {
    // SAFETY: as the caller promises.
    unsafe { libc::madvise(at as *mut _, size, libc::MADV_DONTNEED) };
}

/// Keeps the C library from reserving 64 MB of addresses for each thread that allocates.
pub fn share_one_arena() {
    // SAFETY: it only tunes the allocator.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
}

/// Has the C library give back what has been freed.
pub fn trim_native_heap() {
    // SAFETY: it touches only free memory.
    unsafe { libc::malloc_trim(0) };
}

static PREFERRING_HUGE_PAGES: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());

pub fn prefer_huge_pages(at: usize, size: usize) {
    PREFERRING_HUGE_PAGES.lock().unwrap_or_else(PoisonError::into_inner).push((at, size));
    // SAFETY: this advice changes no content.
    unsafe { libc::madvise(at as *mut _, size, libc::MADV_HUGEPAGE) };
}

/// Takes back each earlier [`prefer_huge_pages`].
pub fn give_up_huge_pages() {
    for (at, size) in PREFERRING_HUGE_PAGES.lock().unwrap_or_else(PoisonError::into_inner).drain(..) {
        // SAFETY: this advice changes no content.
        unsafe { libc::madvise(at as *mut _, size, libc::MADV_NOHUGEPAGE) };
    }
}

/// Faults pages in with one system call, which is cheaper than a trap for each. It is only advice.
pub fn populate(at: usize, size: usize, for_writing: bool) {
    let advice = if for_writing { libc::MADV_POPULATE_WRITE } else { libc::MADV_POPULATE_READ };
    // SAFETY: this advice changes no content.
    unsafe { libc::madvise(at as *mut _, size, advice) };
}

/// Puts zeros in place of the page at this address, and says whether that worked.
///
/// # Safety
/// The page has no content that could be lost.
pub unsafe fn replace_page(address: usize) -> bool {
    // SAFETY: as the caller promises.
    unsafe { map(address & !(PAGE - 1), PAGE, Access::Write, ANONYMOUS | libc::MAP_FIXED, -1, 0) }.is_ok()
}

/// Asks the processor to load the cache line at an address, which need not be valid.
#[inline]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address as *const i8);
    }
}
