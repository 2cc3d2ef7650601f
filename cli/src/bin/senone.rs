//! The `senone` command as a program of its own.

fn main() -> std::process::ExitCode {
    senone_cli::run(std::env::args_os()).into()
}
