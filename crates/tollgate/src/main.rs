//! The `tollgate` command.

fn main() -> std::process::ExitCode {
    tollgate::main()
}

/// Replaces the unwinder's walk of the stack, which finds no frame in an image that has no unwind
/// tables (see `build.rs`).
///
/// Link-time optimization then sees that `_visit` is never called, and drops the standard
/// library's readers of ELF and DWARF, which would be a fifth of the `kernel` image. A panic still
/// prints its message, file and line.
#[cfg(no_backtrace)]
#[expect(unsafe_code, reason = "only the symbol's name is unsafe")]
// SAFETY: the signature is the one in `unwind.h`, and neither pointer is used.
#[unsafe(export_name = "_Unwind_Backtrace")]
extern "C" fn walk_no_frames(
    _visit: *const std::ffi::c_void,
    _state: *mut std::ffi::c_void,
) -> std::ffi::c_int {
    const END_OF_STACK: std::ffi::c_int = 5;
    END_OF_STACK
}
