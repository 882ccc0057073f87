//! The `eddyline` command.

// It backs large arrays with huge pages, which keeps the cost of a link flat as the graph grows.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    eddyline::cli::main()
}
