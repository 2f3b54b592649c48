fn main() -> std::process::ExitCode {
    kubevitals::run()
}
