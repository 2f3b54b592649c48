//! One case's user, who runs kubectl and kubevitals with the same kubeconfig and environment.

use std::{collections::BTreeMap, fs, process::Command};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::{
    common::{BINARY, Process, User, Watch, outcome, outline, source_state, tools, wait_until},
    rig::{API_NAME, Issued},
    site::{NODE, Site, port},
};

pub struct Client<'a> {
    pub site: &'a Site,
    pub home: User,
    /// The kubeconfig's cluster. At the start it is the API server's name, with its certificate authority.
    pub cluster: Value,
    /// The kubeconfig's user. At the start it has a token that works.
    pub user: Value,
    /// Flags that both programs know.
    pub flags: &'static str,
    variables: BTreeMap<String, String>,
}

impl<'a> Client<'a> {
    pub fn new(site: &'a Site) -> Self {
        let home = User::new();
        home.write("ca.crt", site.rig.authority.certificate());
        Self {
            site,
            home,
            cluster: json!({"server": format!("https://{API_NAME}:{}", port::API), "certificate-authority": "ca.crt"}),
            user: json!({"token": "oncall-token"}),
            flags: "",
            variables: BTreeMap::new(),
        }
    }

    pub fn set_variable(&mut self, name: &str, value: impl ToString) {
        self.variables.insert(name.to_owned(), value.to_string());
    }

    pub fn set_server(&mut self, url: impl ToString) {
        self.cluster["server"] = json!(url.to_string());
    }

    pub fn remove_authority(&mut self) {
        self.cluster
            .as_object_mut()
            .unwrap()
            .remove("certificate-authority");
    }

    /// Makes the user one who has `me.crt` and `me.key`.
    pub fn use_certificate(&mut self, issued: &Issued) {
        self.home.write("me.crt", &issued.certificate);
        self.home.write("me.key", &issued.key);
        self.user = json!({"client-certificate": "me.crt", "client-key": "me.key"});
    }

    /// The kubeconfig that `cluster` and `user` make.
    pub fn kubeconfig(&self) -> Value {
        json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "demo",
            "clusters": [{"name": "c", "cluster": self.cluster}],
            "users": [{"name": "u", "user": self.user}],
            "contexts": [{"name": "demo", "context": {"cluster": "c", "user": "u"}}],
        })
    }

    pub fn write_kubeconfig(&self) {
        self.home.write("kubeconfig", self.kubeconfig().to_string());
    }

    /// Writes the kubeconfig, unless the case has done so itself.
    fn command(&self, mut command: Command, arguments: &str) -> Command {
        if !self.home.path("kubeconfig").exists() {
            self.write_kubeconfig();
        }
        command
            .args(arguments.split_whitespace())
            .args(self.flags.split_whitespace())
            .envs(&self.variables);
        command
    }

    pub fn kubevitals(&self, arguments: &str) -> Command {
        self.command(self.home.program(BINARY), arguments)
    }

    pub fn watch(&self) -> Watch {
        Watch::start(self.kubevitals("watch -o json"))
    }

    /// Lists the nodes with kubectl. The error is what it said.
    pub fn try_kubectl(&self) -> Result<(), String> {
        // One request, without discovery, keeps a failing case quick.
        let prefix = self.cluster["server"]
            .as_str()
            .and_then(|url| url.parse::<http::Uri>().ok());
        let arguments = match prefix {
            Some(url) if url.path().len() > 1 => "get nodes",
            _ => "get --raw /api/v1/nodes",
        };
        let (code, said) = outcome(
            self.command(self.home.tool("kubectl"), arguments)
                .output()
                .unwrap(),
        );
        if code == 0 && said.contains(NODE) {
            Ok(())
        } else {
            Err(said)
        }
    }

    /// Lists the nodes with kubevitals, which must leave the kubeconfig as it was. The error is what it said.
    pub fn try_kubevitals(&self) -> Result<(), String> {
        let mut command = self.kubevitals("check -o json");
        let before = fs::read(self.home.path("kubeconfig")).unwrap();
        let output = command.output().unwrap();
        assert_eq!(
            fs::read(self.home.path("kubeconfig")).unwrap(),
            before,
            "the kubeconfig was changed"
        );
        let Ok(report) = serde_json::from_slice::<Value>(&output.stdout) else {
            let (code, said) = outcome(output);
            assert_eq!(code, 64, "{said}");
            return Err(said);
        };
        if is_connected(&report) {
            Ok(())
        } else {
            let errors = String::from_utf8_lossy(&output.stderr);
            Err(format!(
                "{}\n{}\n{errors}",
                outline(&report),
                report["findings"]
            ))
        }
    }

    #[track_caller]
    pub fn both_connect(&self) {
        assert_eq!(self.try_kubectl(), Ok(()), "kubectl");
        assert_eq!(self.try_kubevitals(), Ok(()), "kubevitals");
    }

    /// kubevitals must also give the cause, in words that include `naming`. Gives all that it said.
    #[track_caller]
    pub fn neither_connects(&self, naming: &str) -> String {
        assert!(self.try_kubectl().is_err(), "kubectl connects");
        self.kubevitals_refuses(naming)
    }

    /// For the differences that docs/connecting.md lists.
    #[track_caller]
    pub fn only_kubectl_connects(&self, naming: &str) {
        self.kubevitals_refuses(naming);
        assert_eq!(self.try_kubectl(), Ok(()), "kubectl");
    }

    #[track_caller]
    fn kubevitals_refuses(&self, naming: &str) -> String {
        let said = self.try_kubevitals().expect_err("kubevitals connects");
        assert!(said.contains(naming), "no {naming:?} in: {said}");
        said
    }

    /// Runs both programs on a terminal, on which `input` is typed.
    #[track_caller]
    pub fn both_connect_on_a_terminal(&self, input: &str) {
        self.home.write("input", input);
        let kubectl = format!("'{}' get nodes", tools::path("kubectl").display());
        let kubevitals = format!("'{BINARY}' wait --for healthy --timeout 60s");
        for command in [kubectl, kubevitals] {
            self.home
                .write("run.sh", format!("{command} >output 2>&1; echo $? >code"));
            let mut terminal = self.command(self.home.tool("socat"), "");
            terminal.args([
                "-u",
                "OPEN:input,ignoreeof",
                "EXEC:sh run.sh,pty,setsid,ctty",
            ]);
            let _terminal = Process(terminal.spawn().unwrap());
            wait_until(&command, || {
                fs::read(self.home.path("code")).is_ok_and(|code| !code.is_empty())
            });
            assert_eq!(
                self.home.read("code"),
                "0\n",
                "{command}: {}",
                self.home.read("output")
            );
            fs::remove_file(self.home.path("code")).unwrap();
        }
    }
}

pub fn is_connected(report: &Value) -> bool {
    source_state(report, "nodes") == Some("fresh")
}

pub fn base64(text: &str) -> String {
    STANDARD.encode(text)
}
