//! The `harmonium` program.

fn main() -> std::process::ExitCode {
    harmonium::cli::main(std::env::args_os()).into()
}
