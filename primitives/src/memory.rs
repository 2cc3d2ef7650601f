//! Hints for loops that wait for memory. None changes a result, and where a machine has no such hint they do nothing.

/// The bytes of a cache line, on nearly all processors.
const LINE: usize = 64;

/// Starts to bring `items[index]` into the cache. An index out of range is harmless.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    prefetch_line(items.as_ptr().wrapping_add(index).cast());
}

/// Starts to bring all of `value` into the cache, but nothing that it points to.
#[inline(always)]
pub fn prefetch_all<T: ?Sized>(value: &T) {
    let bytes = std::ptr::from_ref(value).cast::<u8>();
    let skew = bytes.addr() % LINE;
    for line in 0..(skew + size_of_val(value)).div_ceil(LINE) {
        prefetch_line(bytes.wrapping_sub(skew).wrapping_add(line * LINE));
    }
}

#[inline(always)]
#[allow(unsafe_code, unused_variables)]
fn prefetch_line(address: *const u8) {
    // SAFETY: every x86-64 has SSE, and a prefetch neither faults nor changes memory, whatever its address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    // SAFETY: the same holds of Arm's.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
}

/// Asks Linux to map `items` with huge pages, so that reads scattered over many megabytes seldom have to look up their
/// page. It takes about as long as copying them.
#[allow(unsafe_code, unused_variables)]
pub fn use_huge_pages<T>(items: &[T]) {
    #[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
    {
        use std::ffi::{c_int, c_void};
        const HUGE_PAGE: usize = 2 << 20;
        /// Kernels before 6.1 refuse it.
        const MADV_COLLAPSE: c_int = 25;
        unsafe extern "C" {
            fn madvise(address: *mut c_void, length: usize, advice: c_int) -> c_int;
        }
        let bytes = items.as_ptr().cast::<u8>();
        let skipped = bytes.align_offset(HUGE_PAGE);
        let length = size_of_val(items).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if length > 0 {
            // SAFETY: the range lies within `items`, and this advice changes how it is mapped, never what it holds.
            unsafe { madvise(bytes.wrapping_add(skipped).cast_mut().cast(), length, MADV_COLLAPSE) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hints_change_nothing_at_any_size_or_index() {
        for len in [0, 1, 1000, 3 << 19] {
            let items: Vec<u32> = (0..len).collect();
            use_huge_pages(&items);
            prefetch_all(&items[..]);
            prefetch(&items, usize::MAX / 8);
            assert!(items.into_iter().eq(0..len));
        }
    }
}
