//! What the words in a phase, a reason or a condition's type say about health.

use std::sync::OnceLock;

use itertools::Itertools;

use super::Health;

/// Words, separated by white space. One that ends in `*` stands for all that start so.
struct Vocabulary(&'static str, OnceLock<Vec<&'static str>>);

static FAILURE: Vocabulary = Vocabulary::new(
    "fail fails failed failing failure failures err error* degraded invalid unhealthy stalled stuck denied rejected \
     refused abort* crash* backoff exceeded timeout timedout unreachable unrecoverable unschedulable unresolv* \
     unsuccessful broken corrupt* conflict* expired forbidden unauthorized misconfigur* mismatch* unsupported \
     incompatible insufficient unable cannot fatal terminal critical lost offline disconnected blocked problem* \
     fault* exception evicted killed red bad down dead canceled cancelled abnormal alarm* \
     issue issues pressure orphaned incorrect wrong illegal malformed duplicate* revoked exhausted disallowed \
     unauthenticated inaccessible irreconcilable unsatisf* unresponsive violat* partial* couldn couldnt",
);
static PAUSE: Vocabulary =
    Vocabulary::new("pause* suspend* stopped hibernat* halted inactive disabled");
/// Any other word that ends in "ing" counts too.
static WORK: Vocabulary = Vocabulary::new(
    "progress inprogress wait* await* queued scheduled submitted requested init rollout restart* retry upgrade \
     started new yet yellow unknown",
);
static NOT_WORK: Vocabulary = Vocabulary::new(
    "missing warning nothing string setting binding mapping routing logging monitoring networking matching \
     existing during",
);
static NEGATION: Vocabulary = Vocabulary::new(
    "not no non out missing unavailable unready unbound unsynced incomplete noncompliant false",
);
static SUCCESS: Vocabulary = Vocabulary::new(
    "ready healthy available running active succe* complete* bound deployed established synced synchronized \
     reconciled provisioned installed applied accepted admitted programmed valid* exists online operational \
     connected finished issued stable updated resolved passed compliant normal serving working ok green up done \
     true current latest enforced attached published propagated reserved allocated provided verified \
     authenticated authorized reachable joined satisfied met fulfilled",
);
/// Good as a phase. As a condition it stays true, whatever happens later.
static FIRST_STEP: Vocabulary =
    Vocabulary::new("created initialized configured approved enabled launched registered");
static UNUSED: Vocabulary = Vocabulary::new(
    "disabled unmanaged skipped unused expected required requested needed applicable enabled configured",
);

/// Longer text is prose, whose start says enough.
const MAX_CHARS: usize = 200;

impl Vocabulary {
    const fn new(words: &'static str) -> Self {
        Self(words, OnceLock::new())
    }

    fn has(&self, word: &str) -> bool {
        let Self(text, words) = self;
        let words = words.get_or_init(|| text.split_whitespace().collect());
        // Nearly all differ in their first letter, which is the quickest test.
        let mut alike = words
            .iter()
            .filter(|known| known.bytes().next() == word.bytes().next());
        alike.any(|known| match known.strip_suffix('*') {
            Some(start) => word.starts_with(start),
            None => *known == word,
        })
    }

    fn has_any(&self, words: &[String]) -> bool {
        words.iter().any(|word| self.has(word))
    }
}

/// The lower-case words of `CamelCase`, `SNAKE_CASE` or prose.
pub fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut previous = ' ';
    let mut letters = text.chars().take(MAX_CHARS).peekable();
    while let Some(letter) = letters.next() {
        // In `DNSReady`, the R starts a word and the N does not.
        let is_before_lower_case = letters.peek().is_some_and(|next| next.is_lowercase());
        let starts_word =
            letter.is_uppercase() && (!previous.is_uppercase() || is_before_lower_case);
        if (starts_word || !letter.is_alphabetic()) && !word.is_empty() {
            words.push(std::mem::take(&mut word));
        }
        if letter.is_alphabetic() {
            word.push(letter.to_ascii_lowercase());
        }
        previous = letter;
    }
    if !word.is_empty() {
        words.push(word);
    }
    words
}

pub fn last(text: &str) -> String {
    split(text).pop().unwrap_or_default()
}

/// What `text` says, or `None` if it holds no telling word.
pub fn tone(text: &str) -> Option<Health> {
    let words = split(text);
    if is_failure(&words) {
        Some(Health::Degraded)
    } else if NEGATION.has_any(&words) && (FAILURE.has_any(&words) || is_warning(text)) {
        // Such as `NoErrors` and `NoWarnings`.
        Some(Health::Healthy)
    } else if PAUSE.has_any(&words) {
        Some(Health::Suspended)
    } else if words.iter().any(|word| WORK.has(word) || is_activity(word)) {
        Some(Health::Progressing)
    } else if NEGATION.has_any(&words) {
        Some(Health::Degraded)
    } else if SUCCESS.has_any(&words) || FIRST_STEP.has_any(&words) {
        Some(Health::Healthy)
    } else {
        None
    }
}

/// The last word of a condition's type says what it claims: `InvalidCertsUpgradeable=True` is good.
pub fn tone_of_type(condition_type: &str) -> Option<Health> {
    let words = split(condition_type);
    match words.last().map(String::as_str) {
        Some("upgradeable") => None,
        Some("ready" | "available" | "healthy") if !NEGATION.has_any(&words) => {
            Some(Health::Healthy)
        }
        _ => tone(condition_type),
    }
}

pub fn names_a_failure(text: &str) -> bool {
    is_failure(&split(text))
}

/// Such as `Reconciling`, but not `Unknown`, which explains nothing.
pub fn names_work(reason: &str) -> bool {
    reason != "Unknown" && tone(reason) == Some(Health::Progressing)
}

/// Whether `text` is one of the few words that mean a failure in a field of any name.
pub fn is_plain_failure(text: &str) -> bool {
    let words = ["degraded", "failed", "faulted", "unhealthy"];
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// `NoErrors`, `NotDegraded` and `ScaleDown` name none.
fn is_failure(words: &[String]) -> bool {
    let words = words.iter().map(String::as_str);
    let mut pairs = std::iter::once("").chain(words).tuple_windows();
    pairs.any(|pair| match pair {
        ("timed", "out") | ("could", "not") | ("can", "t") => true,
        ("not", "allowed" | "permitted" | "supported") => true,
        ("no" | "not" | "without" | "scale" | "scaled" | "scaling", _) => false,
        (_, word) => FAILURE.has(word),
    })
}

/// Such as "reconciling".
pub fn is_activity(word: &str) -> bool {
    let is_a_state = || SUCCESS.has(word) || FAILURE.has(word) || NOT_WORK.has(word);
    word.ends_with("progress") || (word.ends_with("ing") && !is_a_state())
}

/// Whether `text` only says "not ready", and nothing of why.
pub fn is_bare_negation(text: &str) -> bool {
    tone(text) == Some(Health::Degraded) && !names_a_failure(text)
}

pub fn is_first_step(condition_type: &str) -> bool {
    FIRST_STEP.has_any(&split(condition_type))
}

/// Whether a reason says that a feature is not in use, as `Disabled` and `NotRequired` do.
pub fn says_unused(reason: &str) -> bool {
    UNUSED.has(&last(reason))
}

/// Such as Ceph's `HEALTH_WARN`.
pub fn is_warning(phase: &str) -> bool {
    last(phase).starts_with("warn")
}
