//! A file in memory that another program may change, or cut short, while it is read.
#![allow(unsafe_code, reason = "a search touches a few pages of an index of any size")]

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use memmap2::Mmap;

use crate::input::Stamp;

pub(super) struct Mapped {
    map: Mmap,
    file: File,
    stamp: Stamp,
    /// Whether a page was missing, and so all of them are zeros now.
    is_lost: AtomicBool,
}

impl Mapped {
    pub fn new(file: File) -> io::Result<Self> {
        let stamp = Stamp::of(&file.metadata()?);
        // SAFETY: only `read` shows the bytes, and it drops what was made of them if they have changed.
        Ok(Self { map: unsafe { Mmap::map(&file) }?, file, stamp, is_lost: AtomicBool::new(false) })
    }

    /// What `work` makes of the bytes on this thread, unless the file has changed since it was mapped.
    pub fn read<T>(&self, work: impl FnOnce(&[u8]) -> T) -> Option<T> {
        #[cfg(unix)]
        let _watch = bus_errors::Watch::over(self);
        let is_same = || {
            self.file.metadata().is_ok_and(|now| Stamp::of(&now) == self.stamp) && !self.is_lost.load(SeqCst)
        };
        is_same().then(|| work(&self.map)).filter(|_| is_same())
    }
}

/// To touch a page that a file has lost raises `SIGBUS`, which would end the process. Windows lets no program
/// shorten a mapped file.
#[cfg(unix)]
mod bus_errors {
    use std::cell::Cell;
    use std::ffi::{c_int, c_void};
    use std::marker::PhantomData;
    use std::sync::OnceLock;
    use std::{mem, ptr};

    use super::{Mapped, SeqCst};

    type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

    static EARLIER: OnceLock<libc::sigaction> = OnceLock::new();

    thread_local! {
        static WATCHED: Cell<*const Mapped> = const { Cell::new(ptr::null()) };
    }

    pub struct Watch<'a>(PhantomData<&'a Mapped>);

    impl<'a> Watch<'a> {
        pub fn over(mapped: &'a Mapped) -> Self {
            // SAFETY: zeros are a valid action, and the handler has the form that its flags announce.
            EARLIER.get_or_init(|| unsafe {
                let [mut own, mut earlier]: [libc::sigaction; 2] = mem::zeroed();
                own.sa_sigaction = handle as Handler as usize;
                own.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
                libc::sigaction(libc::SIGBUS, &own, &mut earlier);
                earlier
            });
            WATCHED.set(mapped);
            std::sync::atomic::compiler_fence(SeqCst);
            Self(PhantomData)
        }
    }

    impl Drop for Watch<'_> {
        fn drop(&mut self) {
            std::sync::atomic::compiler_fence(SeqCst);
            WATCHED.set(ptr::null());
        }
    }

    /// Puts zeros in the place of the file that this thread reads. Any other fault goes where it went before.
    unsafe extern "C" fn handle(signal: c_int, fault: *mut libc::siginfo_t, context: *mut c_void) {
        // SAFETY: the system gives a valid fault, a `Watch` borrows what is watched, the new mapping covers only
        // the old one, and an earlier handler has the form that its flags announce.
        unsafe {
            if let Some(Mapped { map, is_lost, .. }) = WATCHED.get().as_ref()
                && map.as_ptr_range().contains(&(*fault).si_addr().cast_const().cast())
            {
                is_lost.store(true, SeqCst);
                let (start, flags) = (map.as_ptr().cast_mut().cast(), libc::MAP_FIXED | libc::MAP_PRIVATE);
                if libc::mmap(start, map.len(), libc::PROT_READ, flags | libc::MAP_ANON, -1, 0) == start {
                    return;
                }
            }
            let earlier = EARLIER.get().copied().unwrap_or(mem::zeroed());
            match earlier.sa_sigaction {
                libc::SIG_DFL | libc::SIG_IGN => {
                    libc::sigaction(signal, &earlier, ptr::null_mut());
                    libc::raise(signal);
                }
                other if earlier.sa_flags & libc::SA_SIGINFO != 0 => {
                    mem::transmute::<usize, Handler>(other)(signal, fault, context)
                }
                other => mem::transmute::<usize, unsafe extern "C" fn(c_int)>(other)(signal),
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::hint::black_box;
    use std::io::Write;

    use super::*;

    const BYTES: usize = 1 << 18;

    fn sevens() -> (File, Mapped) {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&[7; BYTES]).unwrap();
        (file.try_clone().unwrap(), Mapped::new(file).unwrap())
    }

    #[test]
    fn a_file_that_is_cut_short_in_mid_read_gives_nothing() {
        let ((file, mapped), (_, other)) = (sevens(), sevens());
        let last = |bytes: &[u8]| black_box(black_box(bytes)[BYTES - 1]);
        assert_eq!(mapped.read(last), Some(7));
        assert_eq!(mapped.read(|bytes| file.set_len(10).map(|()| last(bytes)).unwrap()), None);
        assert_eq!((mapped.read(last), other.read(last)), (None, Some(7)));
    }

    #[test]
    fn any_other_bus_error_still_ends_the_process() {
        use std::os::unix::process::ExitStatusExt;
        if std::env::var_os("KELIR_TEST_CHILD").is_some() {
            let ((file, unwatched), (_, mapped)) = (sevens(), sevens());
            file.set_len(0).unwrap();
            mapped.read(|_| black_box(unwatched.map[BYTES - 1]));
            return;
        }
        let mut child = std::process::Command::new("sh");
        child
            .args(["-c", r#"ulimit -c 0; exec "$0" any_other_bus_error"#])
            .arg(std::env::current_exe().unwrap());
        assert_eq!(child.env("KELIR_TEST_CHILD", "1").output().unwrap().status.signal(), Some(libc::SIGBUS));
    }
}
