//! Signal dispositions.

use std::ffi::c_void;

pub type Handler = unsafe extern "C" fn(i32, *mut libc::siginfo_t, *mut c_void);

/// What the process does on a signal.
#[derive(Clone, Copy)]
pub struct Disposition(libc::sigaction);

impl Disposition {
    /// From `SIG_DFL`, `SIG_IGN` or the address of a handler.
    pub fn from_address(address: usize) -> Self {
        // SAFETY: an all-zero `sigaction` has an empty mask and no flags.
        let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
        action.sa_sigaction = address;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        Self(action)
    }

    pub fn of(signal: i32) -> Self {
        let mut current = Self::from_address(libc::SIG_DFL);
        // SAFETY: this only reads the disposition.
        unsafe { libc::sigaction(signal, std::ptr::null(), &mut current.0) };
        current
    }

    pub fn address(&self) -> usize {
        self.0.sa_sigaction
    }

    /// Returns the previous disposition, or `None` if the signal cannot be handled.
    ///
    /// # Safety
    /// A handler must be safe to run wherever the signal can arrive.
    pub unsafe fn install(&self, signal: i32) -> Option<Self> {
        let mut previous = *self;
        // SAFETY: as the caller promises.
        (unsafe { libc::sigaction(signal, &self.0, &mut previous.0) } == 0).then_some(previous)
    }

    /// Runs the handler, if this is one, and says whether it did.
    ///
    /// # Safety
    /// The arguments are those of a signal that is being handled.
    pub unsafe fn forward(&self, signal: i32, info: *mut libc::siginfo_t, context: *mut c_void) -> bool {
        let is_handler = self.address() > libc::SIG_IGN;
        if is_handler {
            // SAFETY: a one-argument handler ignores the others in the C calling convention.
            unsafe { std::mem::transmute::<usize, Handler>(self.address())(signal, info, context) };
        }
        is_handler
    }
}

/// Lets the calling thread receive these signals, whatever mask it inherited.
pub fn unblock(signals: &[i32]) {
    // SAFETY: the set is plain data, and all zeros is the empty set.
    unsafe {
        let mut set: libc::sigset_t = std::mem::zeroed();
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
    }
}

/// The JDK's `libjsig`, if it is preloaded. It keeps the VM's handlers in place, and collects those of the host.
#[derive(Clone, Copy)]
pub struct Interposer {
    action: extern "C" fn(i32) -> *const libc::sigaction,
}

impl Interposer {
    /// Runs the code that installs the VM's handlers.
    pub fn protecting(install: impl FnOnce()) -> Option<Self> {
        // SAFETY: the names are terminated, and the library gives the functions these signatures.
        unsafe {
            let find = |name: &std::ffi::CStr| libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
            let Some(action) = std::mem::transmute::<*mut c_void, Option<_>>(find(c"JVM_get_signal_action")) else {
                install();
                return None;
            };
            let call = |name| std::mem::transmute::<*mut c_void, extern "C" fn()>(find(name))();
            call(c"JVM_begin_signal_setting");
            install();
            call(c"JVM_end_signal_setting");
            Some(Self { action })
        }
    }

    /// What the host has last asked for.
    pub fn disposition(self, signal: i32) -> Option<Disposition> {
        // SAFETY: the answer is null or points into the library's table.
        unsafe { (self.action)(signal).as_ref() }.map(|&action| Disposition(action))
    }
}
