//! The layers depend on each other only as docs/architecture.md says, and no modules import each other.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use syn::{
    Attribute, ItemFn, ItemImpl, ItemMod, ItemUse, UseTree,
    visit::{self, Visit},
};
use walkdir::WalkDir;

/// Each layer, with the other layers that it may use. `cli` may use all.
const LAYERS: [(&str, &[&str]); 8] = [
    ("model", &[]),
    ("source", &["model"]),
    ("diagnose", &["model"]),
    ("review", &["model", "diagnose"]),
    ("report", &["model", "diagnose", "review"]),
    ("session", &["model", "source", "diagnose"]),
    ("ui", &["model", "diagnose", "report"]),
    ("config", &["model", "source", "diagnose", "ui"]),
];

/// Libraries and calls, each with the only layers that may use it, besides `cli`.
const RESTRICTED: [(&str, &[&str]); 11] = [
    ("hyper", &["source"]),
    ("rustls", &["source"]),
    ("kube::config", &["source"]),
    ("tokio::net", &["source"]),
    ("std::net::TcpStream", &["source"]),
    ("tokio", &["source", "session"]),
    ("ratatui", &["ui"]),
    ("std::fs", &["source", "session", "config"]),
    ("Utc::now", &["source", "session"]),
    ("Instant::now", &["source", "session"]),
    ("SystemTime::now", &["source", "session"]),
];

/// The stages of `diagnose`. Each may use only those before it.
const STAGES: [&str; 10] = [
    "catalogue",
    "settings",
    "facts",
    "map",
    "advice",
    "finding",
    "rules",
    "causes",
    "reading",
    "conclusions",
];

/// Every path that a file imports or spells out, its tests aside.
#[derive(Default)]
struct Paths(BTreeSet<String>);

impl Paths {
    fn of(code: &str) -> BTreeSet<String> {
        let mut paths = Self::default();
        paths.visit_file(&syn::parse_file(code).unwrap());
        paths.0
    }

    /// Only the imports at the top of the file, which other modules can use in turn.
    fn imported_by(code: &str) -> BTreeSet<String> {
        let mut paths = Self::default();
        for item in syn::parse_file(code).unwrap().items {
            if let syn::Item::Use(import) = item {
                paths.visit_item_use(&import);
            }
        }
        paths.0
    }

    fn add_imports(&mut self, prefix: &str, tree: &UseTree) {
        match tree {
            UseTree::Path(path) => {
                self.add_imports(&format!("{prefix}{}::", path.ident), &path.tree)
            }
            UseTree::Group(group) => {
                for item in &group.items {
                    self.add_imports(prefix, item);
                }
            }
            UseTree::Name(name) => {
                self.0.insert(format!("{prefix}{}", name.ident));
            }
            UseTree::Rename(rename) => {
                self.0.insert(format!("{prefix}{}", rename.ident));
            }
            UseTree::Glob(_) => {
                self.0.insert(format!("{prefix}*"));
            }
        }
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| {
        attribute.path().is_ident("cfg")
            && attribute
                .parse_args::<syn::Ident>()
                .is_ok_and(|name| name == "test")
    })
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &ItemUse) {
        if !is_for_tests(&item.attrs) {
            self.add_imports("", &item.tree);
        }
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        if !is_for_tests(&item.attrs) {
            visit::visit_item_mod(self, item);
        }
    }

    fn visit_item_fn(&mut self, item: &ItemFn) {
        if !is_for_tests(&item.attrs) {
            visit::visit_item_fn(self, item);
        }
    }

    fn visit_item_impl(&mut self, item: &ItemImpl) {
        if !is_for_tests(&item.attrs) {
            visit::visit_item_impl(self, item);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments: Vec<_> = path
            .segments
            .iter()
            .map(|segment| segment.ident.to_string())
            .collect();
        if segments.len() > 1 {
            self.0.insert(segments.join("::"));
        }
        visit::visit_path(self, path);
    }
}

/// The paths in `code` that `layer` may not use.
fn forbidden_paths(layer: &str, code: &str) -> Vec<String> {
    let (_, allowed) = LAYERS.iter().find(|(name, _)| *name == layer).unwrap();
    let is_forbidden = |path: &String| {
        if let Some(inner) = path.strip_prefix("crate::") {
            let used = inner.split("::").next().unwrap();
            // `testing` is compiled only for tests.
            return used != layer && used != "testing" && !allowed.contains(&used);
        }
        let whole = format!("::{path}::");
        RESTRICTED.iter().any(|(name, layers)| {
            whole.contains(&format!("::{name}::")) && !layers.contains(&layer)
        })
    };
    Paths::of(code).into_iter().filter(is_forbidden).collect()
}

/// Each source file that is no test: its module path, and its code.
fn modules() -> Vec<(Vec<String>, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut modules = Vec::new();
    for entry in WalkDir::new(&root) {
        let path = entry.unwrap().into_path();
        if path.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let file = path.strip_prefix(&root).unwrap().with_extension("");
        let parts = file.iter().map(|part| part.to_str().unwrap().to_owned());
        let module: Vec<_> = parts.filter(|part| part != "mod").collect();
        if !module
            .iter()
            .any(|part| part == "tests" || part == "testing")
        {
            modules.push((module, fs::read_to_string(&path).unwrap()));
        }
    }
    modules
}

#[test]
fn each_layer_uses_only_what_the_architecture_allows() {
    let mut faults = Vec::new();
    for (module, code) in modules() {
        if ["lib", "main", "bin", "cli"].contains(&&*module[0]) {
            continue;
        }
        for used in forbidden_paths(&module[0], &code) {
            faults.push(format!("{} uses {used}", module.join("::")));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// The item of `diagnose` that `path`, written in `module`, goes through.
fn item_of_diagnose(module: &[String], path: &str) -> Option<String> {
    let mut whole: Vec<_> = module.iter().map(String::as_str).collect();
    for segment in path.split("::") {
        match segment {
            "crate" => whole.clear(),
            "super" => drop(whole.pop()),
            name => whole.push(name),
        }
    }
    match whole[..] {
        ["diagnose", item, ..] => Some(item.to_owned()),
        _ => None,
    }
}

#[test]
fn each_stage_of_the_diagnosis_uses_only_earlier_ones() {
    let re_exports = Paths::of(include_str!("../../src/diagnose/mod.rs"));
    let stage_of = |item: &str| {
        let re_export = re_exports.iter().find(|path| {
            path.trim_end_matches("::self")
                .ends_with(&format!("::{item}"))
        });
        let stage = re_export
            .and_then(|path| path.split("::").next())
            .unwrap_or(item);
        STAGES
            .iter()
            .position(|name| *name == stage)
            .unwrap_or_else(|| panic!("{item} is in no stage"))
    };
    let mut faults = Vec::new();
    for (module, code) in modules() {
        if module[0] != "diagnose" || module.len() == 1 {
            continue;
        }
        for path in Paths::of(&code) {
            let used = item_of_diagnose(&module, &path);
            if used.is_some_and(|item| stage_of(&item) > stage_of(&module[1])) {
                faults.push(format!("{} uses {path}", module.join("::")));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_forbidden_use_is_found_however_it_is_spelt() {
    let code = "
        use crate::{model::Time, ui::{App as Screen}};
        fn read() { std::fs::read(crate::cli::path(chrono::Utc::now())); }
        #[cfg(test)] mod tests { use crate::report::*; }
    ";
    assert_eq!(
        forbidden_paths("diagnose", code),
        [
            "chrono::Utc::now",
            "crate::cli::path",
            "crate::ui::App",
            "std::fs::read"
        ]
    );
}

/// What each module imports.
type Imports = BTreeMap<Vec<String>, BTreeSet<String>>;

/// The module that defines what `path` names, if it is written in `module`. Re-exports by name are followed.
fn defining_module(imports: &Imports, module: &[String], path: &str) -> Vec<String> {
    let mut reached = module.to_vec();
    for (at, segment) in path.split("::").enumerate() {
        let child = [&reached[..], &[segment.to_owned()]].concat();
        match segment {
            "crate" => reached.clear(),
            "super" => drop(reached.pop()),
            "self" | "*" => {}
            _ if imports.contains_key(&child) => reached = child,
            // Another crate, or a name that an import of its own has brought here.
            _ if at == 0 => break,
            name => {
                let mut paths = imports.get(&reached).into_iter().flatten();
                return match paths.find(|path| path.ends_with(&format!("::{name}"))) {
                    Some(path) => defining_module(imports, &reached, path),
                    None => reached,
                };
            }
        }
    }
    reached
}

/// Each use of a sibling module from which imports lead back. A folder counts as one module to those beside it.
fn circles(modules: &[(Vec<String>, String)]) -> Vec<String> {
    let imports: Imports = modules
        .iter()
        .map(|(module, code)| (module.clone(), Paths::imported_by(code)))
        .collect();
    let mut uses = BTreeSet::new();
    for (module, code) in modules {
        for path in Paths::of(code) {
            let used = defining_module(&imports, module, &path);
            if let Some(fork) = module
                .iter()
                .zip(&used)
                .position(|(one, other)| one != other)
            {
                uses.insert((module[..=fork].join("::"), used[..=fork].join("::")));
            }
        }
    }
    // A prelude defines nothing: it only passes names on.
    uses.retain(|(user, _)| !user.ends_with("::prelude"));
    let leads_back = |(user, used): &&(String, String)| {
        let mut reached = BTreeSet::new();
        let mut waiting = vec![used];
        while let Some(next) = waiting.pop() {
            if reached.insert(next) {
                waiting.extend(
                    uses.iter()
                        .filter(|(from, _)| from == next)
                        .map(|(_, to)| to),
                );
            }
        }
        reached.contains(user)
    };
    let in_circles = uses.iter().filter(leads_back);
    in_circles
        .map(|(user, used)| format!("{user} uses {used}"))
        .collect()
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let faults = circles(&modules());
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_circle_is_found_through_a_re_export_and_a_folder() {
    let modules = [
        ("top", "pub use first::One;"),
        ("top::first", "use super::second::inner::Two;"),
        ("top::second", ""),
        (
            "top::second::inner",
            "fn make() { crate::top::One::new(); }",
        ),
        ("top::third", "use super::One;"),
    ];
    let modules = modules.map(|(path, code)| {
        (
            path.split("::").map(str::to_owned).collect(),
            code.to_owned(),
        )
    });
    assert_eq!(
        circles(&modules),
        ["top::first uses top::second", "top::second uses top::first"]
    );
}
