//! The `senone` command as a program of its own.

/// It takes memory in huge pages and keeps it. The system's allocator costs a tenth of most commands' time in page faults.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    senone_cli::run(std::env::args_os()).into()
}
