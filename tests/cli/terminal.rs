//! The dashboard in a real terminal, through tmux.

use crate::common::{BINARY, User, eventually, outcome};

struct Terminal(User);

impl Terminal {
    /// Runs `demo` from a shell, without a kubeconfig, and reports the terminal's modes after it.
    fn demo() -> Self {
        Self::demo_through("env")
    }

    fn demo_through(launcher: &str) -> Self {
        let terminal = Self(User::new());
        let script = format!(
            "stty -g > before; {launcher} sh -c 'echo $$ > pid; exec \"$0\" demo' '{BINARY}'; stty -g > after; \
             echo exited; sleep 100"
        );
        terminal.tmux(&["new-session", "-d", "-x", "80", "-y", "24", &script]);
        terminal.shows("demo, not your cluster");
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        outcome(
            self.0
                .tool("tmux")
                .args(["-u", "-S"])
                .arg(self.0.path("tmux"))
                .args(arguments)
                .output()
                .unwrap(),
        )
        .1
    }

    fn signal(&self, name: &str) {
        let id = std::fs::read_to_string(self.0.path("pid")).unwrap();
        assert!(
            self.0
                .tool("kill")
                .args(["-s", name, id.trim()])
                .status()
                .unwrap()
                .success()
        );
    }

    #[track_caller]
    fn shows(&self, text: &str) {
        let screen = || self.tmux(&["capture-pane", "-p"]);
        assert!(
            eventually(|| screen().contains(text).then_some(())).is_some(),
            "no {text:?} in:\n{}",
            screen()
        );
    }

    #[track_caller]
    fn assert_restored(&self) {
        self.shows("exited");
        assert_eq!(
            self.tmux(&[
                "display-message",
                "-p",
                "#{alternate_on}#{cursor_flag}#{mouse_any_flag}"
            ])
            .trim(),
            "010"
        );
        assert_eq!(
            std::fs::read(self.0.path("before")).unwrap(),
            std::fs::read(self.0.path("after")).unwrap()
        );
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self
            .0
            .tool("tmux")
            .arg("-S")
            .arg(self.0.path("tmux"))
            .arg("kill-server")
            .output();
    }
}

#[test]
#[ignore = "needs the test tools"]
fn the_demo_plays_its_incident_and_hands_it_over() {
    let terminal = Terminal::demo();
    terminal.tmux(&["send-keys", "+"]);
    terminal.shows("paused");
    terminal.shows("unsupportedConfigOverrides");
    terminal.tmux(&["send-keys", "e"]);
    terminal.shows("Wrote kubevitals-");
    terminal.tmux(&["send-keys", "s", "0"]);
    terminal.shows("HEALTHY");
    terminal.tmux(&["send-keys", "q"]);
    terminal.assert_restored();
    let written = |extension: &str| {
        let files = std::fs::read_dir(terminal.0.path(""))
            .unwrap()
            .flatten()
            .map(|file| file.path());
        std::fs::read(
            files
                .into_iter()
                .find(|path| path.extension().is_some_and(|own| own == extension))
                .unwrap(),
        )
        .unwrap()
    };
    assert!(
        String::from_utf8(written("md"))
            .unwrap()
            .contains("## What follows from it")
    );
    assert!(written("kvr") == include_bytes!("../../assets/demo.kvr"));
}

#[test]
#[ignore = "needs the test tools"]
fn the_terminal_is_restored_after_a_signal() {
    for signal in ["TERM", "HUP", "INT"] {
        let terminal = Terminal::demo();
        terminal.signal(signal);
        terminal.assert_restored();
    }
}

#[test]
#[ignore = "needs the test tools"]
fn an_unfinished_escape_sequence_swallows_no_key() {
    for quit in ["q", "C-c"] {
        let terminal = Terminal::demo();
        terminal.tmux(&["send-keys", "-l", "\x1b[<"]);
        // In the same burst, a letter would end the sequence.
        std::thread::sleep(std::time::Duration::from_millis(300));
        terminal.tmux(&["send-keys", quit]);
        terminal.assert_restored();
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the test tools"]
fn a_stop_signal_gives_the_terminal_back_until_the_process_continues() {
    let terminal = Terminal::demo();
    let is_taken = || {
        terminal
            .tmux(&["display-message", "-p", "#{alternate_on}"])
            .trim()
            == "1"
    };
    let id = std::fs::read_to_string(terminal.0.path("pid")).unwrap();
    let is_stopped = || {
        std::fs::read_to_string(format!("/proc/{}/status", id.trim()))
            .unwrap()
            .contains("(stopped)")
    };
    terminal.signal("TSTP");
    assert!(eventually(|| (is_stopped() && !is_taken()).then_some(())).is_some());
    terminal.signal("CONT");
    assert!(eventually(|| is_taken().then_some(())).is_some());
    terminal.shows("demo, not your cluster");
    terminal.tmux(&["send-keys", "q"]);
    terminal.assert_restored();
}

#[test]
#[ignore = "needs the test tools"]
fn keys_are_read_without_a_controlling_terminal() {
    let terminal = Terminal::demo_through("setsid --wait");
    terminal.tmux(&["send-keys", "q"]);
    terminal.assert_restored();
}

#[test]
#[ignore = "needs the test tools"]
fn a_closed_terminal_is_a_clean_end() {
    let terminal = Terminal(User::new());
    let script = format!("trap : HUP; '{BINARY}' demo; echo $? > code");
    terminal.tmux(&["new-session", "-d", "-x", "80", "-y", "24", &script]);
    terminal.shows("demo, not your cluster");
    terminal.tmux(&["kill-server"]);
    let code = eventually(|| {
        std::fs::read_to_string(terminal.0.path("code"))
            .ok()
            .filter(|code| !code.is_empty())
    });
    assert_eq!(code.as_deref(), Some("0\n"));
}

#[test]
#[ignore = "needs the test tools"]
fn the_night_is_kept_with_its_notes_even_after_a_kill() {
    let terminal = Terminal(User::new());
    let nowhere = format!("https://127.0.0.1:{}", crate::common::free_port());
    terminal.0.log_in(
        serde_json::json!({"server": nowhere}),
        serde_json::json!({}),
    );
    let script = format!("sh -c 'echo $$ > pid; exec \"$0\"' '{BINARY}'; sleep 100");
    terminal.tmux(&["new-session", "-d", "-x", "80", "-y", "24", &script]);
    terminal.shows("Saving to");
    terminal.tmux(&["send-keys", "t"]);
    terminal.shows("Note:");
    terminal.tmux(&["send-keys", "called the network team"]);
    terminal.shows("network team");
    terminal.tmux(&["send-keys", "Enter"]);
    let has_the_note = || {
        terminal
            .0
            .run("postmortem")
            .1
            .contains("Note: called the network team")
    };
    assert!(eventually(|| has_the_note().then_some(())).is_some());
    terminal.tmux(&["send-keys", "p"]);
    terminal.shows("postmortem.md in");
    terminal.signal("KILL");
    assert!(has_the_note());
}
