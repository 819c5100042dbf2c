//! Large arrays, and waiting less for them.

/// An array of zeros. On Linux a large one asks for huge pages, which makes first touching it
/// several times faster.
pub fn zeros(len: usize) -> Vec<f64> {
    #[cfg_attr(not(target_os = "linux"), expect(unused_mut))]
    let mut zeros = vec![0.0; len];
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let skipped = zeros.as_ptr().align_offset(HUGE_PAGE).min(len);
        let aligned = &mut zeros[skipped..];
        let bytes = size_of_val(aligned) / HUGE_PAGE * HUGE_PAGE;
        if bytes > 0 {
            // SAFETY: the range lies within `zeros`, and this advice changes none of its contents.
            #[expect(unsafe_code)]
            unsafe {
                libc::madvise(aligned.as_mut_ptr().cast(), bytes, libc::MADV_HUGEPAGE);
            }
        }
    }
    zeros
}

/// Asks for `items[index]`, which need not exist, to be brought into the cache.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and cannot fault, and every x86-64 processor has it.
    #[expect(unsafe_code)]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// The same for all of `items`.
#[inline(always)]
pub fn prefetch_all<T>(items: &[T]) {
    let step = (64 / size_of::<T>()).max(1);
    (0..items.len() + step - 1).step_by(step).for_each(|index| prefetch(items, index));
}
