//! The name under which `kubectl vitals` and `oc vitals` find kubevitals.

fn main() -> std::process::ExitCode {
    kubevitals::run()
}
