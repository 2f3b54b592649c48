//! One table of keys drives dispatch, the footer, the help and docs/keys.md.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::widgets::{Line, faint, plain, side_by_side, strong};

/// What the number keys show.
#[derive(Clone, Copy, Debug, PartialEq, strum::VariantArray)]
pub enum Screen {
    Overview,
    Walkthrough,
    /// OpenShift's cluster operators; elsewhere, the pods and nodes that do their work.
    Platform,
    ApiServers,
    Extensions,
    Upgrade,
    Timeline,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intent {
    Show(Screen),
    /// To the next screen; in a viewer, to the next object, log or revision.
    Tab(isize),
    /// To the next screen; in a viewer, along lines that are not wrapped.
    Sideways(isize),
    Move(isize),
    Page(isize),
    First,
    Last,
    ScrollDetails(isize),
    Open,
    Back,
    Search,
    Match(isize),
    Details,
    Yaml,
    Logs,
    RevisionDiff,
    Vitals,
    Sources,
    ReadMachines,
    ToggleWrap,
    ToggleErrorsOnly,
    ToggleRaw,
    CopyCommand,
    CopySummary,
    Acknowledge,
    Export,
    Postmortem,
    Note,
    SaveHistory,
    Travel(Jump),
    Help,
    Suspend,
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Jump {
    Step(i8),
    Minute(i8),
    Now,
    Pause,
    Speed(i8),
}

#[derive(Clone, Copy, PartialEq)]
enum Key {
    Plain(KeyCode),
    Control(char),
}

const fn key(letter: char) -> Key {
    Key::Plain(KeyCode::Char(letter))
}

struct Binding {
    /// How its keys are written.
    label: &'static str,
    help: &'static str,
    keys: &'static [(Key, Intent)],
}

const fn bind(label: &'static str, help: &'static str, keys: &'static [(Key, Intent)]) -> Binding {
    Binding { label, help, keys }
}

/// Each group's title and bindings. On the help screen, the first half of the groups is the left column.
#[rustfmt::skip]
const GROUPS: [(&str, &[Binding]); 6] = {
    use {Intent::*, Key::{Control, Plain}, KeyCode as Code};
    [
        ("Move", &[
            bind("1-7", "go to a screen", &[
                (key('1'), Show(Screen::Overview)), (key('2'), Show(Screen::Walkthrough)),
                (key('3'), Show(Screen::Platform)), (key('4'), Show(Screen::ApiServers)),
                (key('5'), Show(Screen::Extensions)), (key('6'), Show(Screen::Upgrade)),
                (key('7'), Show(Screen::Timeline)),
            ]),
            bind("Tab", "next screen, log or object", &[(Plain(Code::Tab), Tab(1)), (Plain(Code::BackTab), Tab(-1))]),
            bind("↑ ↓", "move; also j k, g G, PgDn", &[
                (Plain(Code::Down), Move(1)), (key('j'), Move(1)), (Plain(Code::Up), Move(-1)), (key('k'), Move(-1)),
                (Plain(Code::PageDown), Page(1)), (Control('d'), Page(1)), (Control('f'), Page(1)),
                (Plain(Code::PageUp), Page(-1)), (Control('u'), Page(-1)), (Control('b'), Page(-1)),
                (key('g'), First), (Plain(Code::Home), First), (key('G'), Last), (Plain(Code::End), Last),
            ]),
            bind("J K", "scroll the details", &[(key('J'), ScrollDetails(3)), (key('K'), ScrollDetails(-3))]),
            bind("Enter", "open the selection", &[(Plain(Code::Enter), Open)]),
            bind("Esc", "go back", &[(Plain(Code::Esc), Back)]),
        ]),
        ("Look", &[
            bind("d", "details", &[(key('d'), Details)]),
            bind("l", "logs", &[(key('l'), Logs), (key('L'), Logs)]),
            bind("y", "YAML", &[(key('y'), Yaml), (key('o'), Yaml)]),
            bind("D", "diff of two revisions", &[(key('D'), RevisionDiff)]),
            bind("v", "vitals, as charts", &[(key('v'), Vitals)]),
            bind("i", "sources, and their age", &[(key('i'), Sources)]),
            bind("m", "read the masters over ssh", &[(key('m'), ReadMachines)]),
        ]),
        ("Other", &[
            bind("/", "filter, or search", &[(key('/'), Search)]),
            bind("a", "acknowledge a finding", &[(key('a'), Acknowledge)]),
            bind("?", "this help", &[(key('?'), Help)]),
            bind("q", "close, or quit; also Ctrl-C", &[(key('q'), Quit), (Control('z'), Suspend)]),
        ]),
        ("In a log", &[
            bind("f", "errors only", &[(key('f'), ToggleErrorsOnly)]),
            bind("w", "wrap on or off", &[(key('w'), ToggleWrap)]),
            bind("← →", "scroll sideways", &[(Plain(Code::Right), Sideways(1)), (Plain(Code::Left), Sideways(-1))]),
            bind("r", "raw lines", &[(key('r'), ToggleRaw)]),
            bind("n N", "next or previous match", &[(key('n'), Match(1)), (key('N'), Match(-1))]),
        ]),
        ("Share", &[
            bind("c", "copy a command, or the next", &[(key('c'), CopyCommand)]),
            bind("C", "copy a summary for chat", &[(key('C'), CopySummary)]),
            bind("e", "write a Markdown handover", &[(key('e'), Export)]),
            bind("p", "write a post-mortem", &[(key('p'), Postmortem)]),
            bind("t", "add a timed note", &[(key('t'), Note)]),
            bind("s", "save the recording", &[(key('s'), SaveHistory)]),
        ]),
        ("Time", &[
            bind("[ ]", "previous or next change", &[
                (key('['), Travel(Jump::Step(-1))), (key(']'), Travel(Jump::Step(1))),
            ]),
            bind("< >", "a minute back or forward", &[
                (key('<'), Travel(Jump::Minute(-1))), (key('>'), Travel(Jump::Minute(1))),
            ]),
            bind("0", "back to now", &[(key('0'), Travel(Jump::Now))]),
            bind("Space", "pause or play", &[(key(' '), Travel(Jump::Pause))]),
            bind("+ -", "faster or slower", &[
                (key('+'), Travel(Jump::Speed(1))), (key('='), Travel(Jump::Speed(1))),
                (key('-'), Travel(Jump::Speed(-1))),
            ]),
        ]),
    ]
};

fn bindings() -> impl Iterator<Item = &'static Binding> {
    GROUPS.into_iter().flat_map(|(_, bindings)| bindings)
}

pub fn intent(event: KeyEvent) -> Option<Intent> {
    // AltGr, which some layouts need for brackets, arrives as Control and Alt together.
    let has_control = event.modifiers - KeyModifiers::SHIFT == KeyModifiers::CONTROL;
    let pressed = match event.code {
        KeyCode::Char(letter) if has_control => Key::Control(letter),
        code => Key::Plain(code),
    };
    let mut keys = bindings().flat_map(|binding| binding.keys);
    Some(keys.find(|(key, _)| *key == pressed)?.1)
}

/// How the key for `intent` is written.
pub fn label(intent: Intent) -> &'static str {
    let binding = bindings().find(|binding| binding.keys.iter().any(|(_, bound)| *bound == intent));
    binding.map_or("?", |binding| binding.label)
}

/// The key for `intent`, and what it does here.
pub fn hint(intent: Intent, what: &str) -> Line {
    vec![strong(label(intent)), faint(format!(" {what}"))]
}

pub fn help(width: usize) -> Vec<Line> {
    let column = |groups: &[(&str, &[Binding])]| {
        let mut lines = Vec::new();
        for (title, bindings) in groups {
            lines.push(vec![strong(title)]);
            for binding in *bindings {
                let keys = strong(format!("  {:<7}", binding.label));
                lines.push(vec![keys, plain(binding.help)]);
            }
        }
        lines
    };
    if width < 74 {
        return column(&GROUPS);
    }
    let (left, right) = GROUPS.split_at(GROUPS.len() / 2);
    side_by_side(&[column(left), column(right)], 36, 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(key: Key) -> String {
        match key {
            Key::Plain(KeyCode::BackTab) => "`Shift-Tab`".to_owned(),
            Key::Plain(code) => format!("`{code}`"),
            Key::Control(letter) => format!("`Ctrl-{}`", letter.to_ascii_uppercase()),
        }
    }

    #[test]
    fn no_key_is_bound_twice() {
        let keys: Vec<_> = bindings()
            .flat_map(|binding| binding.keys)
            .map(|(key, _)| name(*key))
            .collect();
        let distinct: std::collections::BTreeSet<_> = keys.iter().collect();
        assert_eq!(distinct.len(), keys.len());
    }

    #[test]
    #[cfg_attr(
        target_os = "macos",
        ignore = "crossterm gives keys their Mac names there"
    )]
    fn the_keys_page_is_the_table() {
        let mut page = String::from(
            "# Keys\n\n`?` shows these in the [dashboard](dashboard.md). `Ctrl-C` quits from anywhere, and `Ctrl-Z` \
             suspends. Outside a\nviewer, `Left` and `Right` change the screen. The mouse wheel moves.\n",
        );
        for (title, bindings) in GROUPS {
            page += &format!("\n## {title}\n\n| Keys | What they do |\n|---|---|\n");
            for binding in bindings {
                let keys = binding
                    .keys
                    .iter()
                    .filter(|(_, intent)| *intent != Intent::Suspend);
                let names: Vec<_> = keys.map(|(key, _)| name(*key)).collect();
                let help = binding.help.split("; also").next().unwrap();
                page += &format!("| {} | {help} |\n", names.join(" "));
            }
        }
        crate::testing::assert_generated("docs/keys.md", &page);
    }
}
