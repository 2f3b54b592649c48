//! Reads the output of `systemctl`, `ss`, `ip`, `df` and `crictl`, and the small files of /proc and /etc.

use std::{collections::BTreeMap, net::IpAddr, sync::LazyLock};

use regex::Regex;

use super::tree::Tree;
use crate::model::{
    Span, Time,
    machine::{Filesystem, FstabEntry, Listener, Program, Readyz, RuntimeContainer, System, Unit},
    secrets, text,
};

const MAX_ROWS: usize = 200;

pub(super) fn system(tree: &Tree, now: Option<Time>) -> System {
    let file = |path| tree.text(path).unwrap_or_default();
    let mut sockets = tree.outputs("ss_").chain(tree.outputs("netstat_"));
    let swaps = rows(file("/proc/swaps")).skip(1).take(MAX_ROWS);
    let arguments = file("/proc/cmdline").split_whitespace();
    let of_cgroups = arguments.filter(|argument| argument.contains("cgroup"));
    System {
        booted: before(now, uptime(tree)),
        addresses: addresses(tree.output("ip_-o_addr").unwrap_or_default()),
        hosts: hosts(file("/etc/hosts")),
        listeners: sockets.find_map(|(_, output)| listeners(output)),
        units: units(tree),
        containers: containers(tree.output("crictl_ps_-a").unwrap_or_default(), now),
        filesystems: filesystems(tree),
        fstab: fstab(tree),
        swaps: swaps.map(|row| row[0].to_owned()).collect(),
        kernel_arguments: of_cgroups.map(str::to_owned).collect(),
        disabled_cgroups: disabled_cgroups(tree),
        readyz: readyz(file("/kubevitals/readyz")),
    }
}

fn before(now: Option<Time>, age: Option<Span>) -> Option<Time> {
    now?.checked_sub_signed(age?)
}

/// The words of each line that has any and is no comment.
fn rows(output: &str) -> impl Iterator<Item = Vec<&str>> {
    let rows = output
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>());
    rows.filter(|row| row.first().is_some_and(|first| !first.starts_with('#')))
}

fn uptime(tree: &Tree) -> Option<Span> {
    static UPTIME: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(r"up +(?:([0-9]{1,5}) days?, +)?(?:([0-9]{1,2}):)?([0-9]{1,2})(?: min|,)")
    });
    let exact = tree.text("/proc/uptime").unwrap_or_default();
    if let Ok(seconds) = exact.split('.').next()?.parse() {
        return Span::try_seconds(seconds);
    }
    let fields = UPTIME.captures(tree.output("uptime")?)?;
    let field = |index| fields.get(index).map_or("", |field| field.as_str());
    let number = |index| field(index).parse().unwrap_or(0);
    // `uptime` rounds down to the minute.
    Some(Span::days(number(1)) + Span::hours(number(2)) + Span::minutes(number(3) + 1))
}

fn addresses(output: &str) -> Vec<IpAddr> {
    // kube-proxy in IPVS mode gives the machine every Service's address.
    let rows =
        rows(output).filter(|row| row.get(1) != Some(&"kube-ipvs0") && !row.contains(&"link"));
    rows.filter_map(|row| row.get(3)?.split('/').next()?.parse().ok())
        .collect()
}

fn hosts(file: &str) -> BTreeMap<String, IpAddr> {
    let mut hosts = BTreeMap::new();
    for row in rows(file).take(MAX_ROWS) {
        let Ok(address) = row[0].parse() else {
            continue;
        };
        for name in row[1..].iter().take_while(|name| !name.starts_with('#')) {
            hosts.entry((*name).to_owned()).or_insert(address);
        }
    }
    hosts
}

/// `None` unless the output is a table of sockets.
fn listeners(output: &str) -> Option<Vec<Listener>> {
    let listener = |row: Vec<&str>| {
        let (host, port) = row.iter().find_map(|word| word.rsplit_once(':'))?;
        let host = host.split('%').next()?.trim_matches(['[', ']']);
        let address = host.parse::<IpAddr>().ok();
        // `users:(("etcd",pid=1180,fd=7))` from ss, and `1180/etcd` from netstat.
        let process = row.iter().find_map(|word| match word.split_once('/') {
            Some((pid, name)) if pid.parse::<u32>().is_ok() => Some(name.trim_end_matches(':')),
            _ => text::between(word, "((\"", "\""),
        });
        Some(Listener {
            address: address.filter(|address| !address.is_unspecified()),
            port: port.parse().ok()?,
            process: process.map(str::to_owned),
        })
    };
    let listening = rows(output)
        .filter(|row| row.contains(&"LISTEN") && !matches!(row[0], "unix" | "u_str" | "u_seq"));
    output
        .contains("Local Address")
        .then(|| listening.filter_map(listener).collect())
}

fn units(tree: &Tree) -> BTreeMap<String, Unit> {
    let mut units = BTreeMap::<String, Unit>::new();
    let short = |name: &str| name.trim_end_matches(".service").to_owned();
    let mut has_whole_list = false;
    for (command, output) in tree.outputs("systemctl_list-units") {
        has_whole_list |= !command.contains("--failed");
        for row in rows(output) {
            // A failed unit has a mark before its name.
            let start = usize::from(!row[0].contains('.'));
            if let [name, load, active, sub, ..] = row[start..]
                && matches!(load, "loaded" | "masked" | "error" | "bad-setting")
                && (Program::named(name).is_some()
                    || (matches!(active, "failed" | "activating") && units.len() < MAX_ROWS))
            {
                let unit = units.entry(short(name)).or_default();
                unit.active = Some(active.to_owned());
                unit.sub = Some(sub.to_owned());
            }
        }
    }
    let unit_files = tree.outputs("systemctl_list-unit-files");
    for row in unit_files.flat_map(|(_, output)| rows(output)) {
        if let [name, state, ..] = row[..]
            && name.ends_with(".service")
            && Program::named(name).is_some()
        {
            let unit = units.entry(short(name)).or_default();
            unit.file_state = Some(state.to_owned());
            // systemd unloads a unit that is stopped, and then does not list it.
            if has_whole_list {
                unit.active.get_or_insert_with(|| "inactive".to_owned());
            }
        }
    }
    for (command, output) in tree.outputs("systemctl_status_") {
        let Some(state) = text::between(output, "Active: ", "\n") else {
            continue;
        };
        let name = command.trim_start_matches("systemctl_status_");
        let unit = units.entry(short(name)).or_default();
        if unit.sub.is_none() {
            unit.active = state.split(' ').next().map(str::to_owned);
            unit.sub = text::between(state, "(", ")").map(str::to_owned);
        }
    }
    units
}

/// `None` unless the runtime answered.
fn containers(output: &str, now: Option<Time>) -> Option<Vec<RuntimeContainer>> {
    let container = |row: Vec<&str>| {
        let ago = row.iter().position(|word| *word == "ago")?;
        let [state, name, attempt, ..] = row[ago + 1..] else {
            return None;
        };
        // `crictl ps` shows no namespace before 1.32, but a static pod is named after its container.
        let is_static = row
            .get(ago + 5)
            .is_none_or(|pod| pod.trim_start_matches("openshift-").starts_with(name));
        let is_of_control_plane = row.get(ago + 6).is_none_or(|namespace| {
            *namespace == "kube-system" || namespace.starts_with("openshift-")
        });
        let age = age(row[ago.checked_sub(2)?], row[ago - 1]);
        Some(RuntimeContainer {
            program: Program::named(name).filter(|_| is_static && is_of_control_plane)?,
            is_running: state == "Running",
            attempt: attempt.parse().ok()?,
            created: before(now, age),
        })
    };
    let has_answered = output.lines().any(|line| line.starts_with("CONTAINER"));
    has_answered.then(|| rows(output).filter_map(container).take(MAX_ROWS).collect())
}

/// `3 minutes`, or `a minute` from `About a minute ago`.
fn age(number: &str, unit: &str) -> Option<Span> {
    let seconds = match unit.trim_end_matches('s') {
        "second" => 1,
        "minute" => 60,
        "hour" => 3600,
        "day" => 86_400,
        "week" => 7 * 86_400,
        "month" => 30 * 86_400,
        "year" => 365 * 86_400,
        _ => return None,
    };
    Span::try_seconds(i64::from(number.parse::<u16>().unwrap_or(1)) * seconds)
}

fn filesystems(tree: &Tree) -> Vec<Filesystem> {
    // Each container has mounts of its own.
    const OF_CONTAINERS: [&str; 4] = ["/pods/", "/overlay", "/io.containerd.", "/snap/"];
    let mut filesystems = BTreeMap::<&str, Filesystem>::new();
    for (_, output) in tree.outputs("df_") {
        let counts_inodes = output.contains("IUse");
        for row in rows(output) {
            if let [.., free, percent, mount] = row[..]
                && let Ok(percent) = percent.trim_end_matches('%').parse()
                && mount.starts_with('/')
                && !text::contains_any(mount, &OF_CONTAINERS)
                && filesystems.len() < MAX_ROWS
            {
                let free = free.parse::<u64>().ok();
                let filesystem = filesystems.entry(mount).or_default();
                mount.clone_into(&mut filesystem.mount);
                row[0].clone_into(&mut filesystem.device);
                if counts_inodes {
                    filesystem.inodes_used_percent = Some(percent);
                    filesystem.free_inodes = free;
                } else {
                    filesystem.used_percent = Some(percent);
                    filesystem.free_bytes = free.map(|blocks| blocks.saturating_mul(1024));
                }
            }
        }
    }
    for row in rows(tree.text("/proc/mounts").unwrap_or_default()) {
        if let [_, mount, _, options, ..] = row[..]
            && let Some(filesystem) = filesystems.get_mut(mount)
        {
            filesystem.is_read_only = has(options, "ro") || has(options, "emergency_ro");
        }
    }
    filesystems.into_values().collect()
}

fn has(options: &str, option: &str) -> bool {
    options.split(',').any(|own| own == option)
}

/// `df` leaves out bind mounts and network filesystems, so without /proc/mounts it speaks only for disks.
fn is_mounted(tree: &Tree, mount: &str, is_a_disk: bool) -> Option<bool> {
    let mount = mount.trim_end_matches('/');
    let is_it = |listed: &&str| listed.trim_end_matches('/') == mount;
    if let Some(mounts) = tree.text("/proc/mounts").filter(|text| !text.is_empty()) {
        return Some(rows(mounts).any(|row| row.get(1).is_some_and(is_it)));
    }
    let (_, df) = tree
        .outputs("df_")
        .find(|(_, text)| text.contains("Mounted on"))?;
    is_a_disk.then(|| rows(df).any(|row| row.last().is_some_and(is_it)))
}

fn fstab(tree: &Tree) -> Vec<FstabEntry> {
    let file = tree.text("/etc/fstab").unwrap_or_default();
    let entry = |(line, text): (u32, &str)| {
        let [device, mount, kind, options, ..] = rows(text).next()?[..] else {
            return None;
        };
        Some(FstabEntry {
            line,
            device: secrets::redact(device).into_owned(),
            mount: mount.to_owned(),
            is_swap: kind == "swap",
            is_automatic: !has(options, "noauto"),
            is_mounted: is_mounted(tree, mount, matches!(kind, "ext4" | "xfs" | "btrfs")),
        })
    };
    let lines = (1..).zip(file.lines());
    lines.filter_map(entry).take(MAX_ROWS).collect()
}

/// Of the controllers that the kubelet needs.
fn disabled_cgroups(tree: &Tree) -> Vec<String> {
    let file = |path| tree.text(path).unwrap_or_default();
    let version_2 = rows(file("/sys/fs/cgroup/cgroup.controllers")).next();
    let mut needed = Vec::from(["memory", "cpuset", "cpu", "pids"].map(str::to_owned));
    needed.retain(|name| match &version_2 {
        Some(enabled) => !enabled.contains(&name.as_str()),
        None => rows(file("/proc/cgroups")).any(|row| row[0] == name && row.get(3) == Some(&"0")),
    });
    needed
}

fn readyz(output: &str) -> Option<Readyz> {
    let last_line = output.lines().next_back()?;
    let status: u16 = last_line.strip_prefix("status ")?.parse().ok()?;
    let failed = output
        .lines()
        .filter_map(|line| text::between(line, "[-]", " "));
    Some(Readyz {
        // curl prints 000 when no answer came.
        status: (status != 0).then_some(status),
        failed_checks: failed.map(str::to_owned).take(MAX_ROWS).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ss_and_netstat_give_the_same_listeners() {
        let ss = "State Recv-Q Send-Q Local Address:Port Peer Address:Port Process\n\
                  LISTEN 0 4096 [::1]:2379 [::]:* users:((\"etcd\",pid=11,fd=7))\n\
                  LISTEN 0 4096 *:6443 *:* users:((\"haproxy\",pid=12,fd=3))\n\
                  ESTAB 0 0 127.0.0.1:2379 127.0.0.1:4000 users:((\"etcd\",pid=11,fd=9))";
        let netstat = "Proto Recv-Q Send-Q Local Address Foreign Address State PID/Program name\n\
                       tcp6 0 0 ::1:2379 :::* LISTEN 11/etcd\n\
                       tcp6 0 0 :::6443 :::* LISTEN 12/haproxy";
        let expected = [
            Listener {
                address: "::1".parse().ok(),
                port: 2379,
                process: Some("etcd".into()),
            },
            Listener {
                address: None,
                port: 6443,
                process: Some("haproxy".into()),
            },
        ];
        assert_eq!(listeners(ss).unwrap(), expected);
        assert_eq!(listeners(netstat).unwrap(), expected);
    }

    #[test]
    fn a_command_that_failed_is_not_an_empty_list() {
        assert_eq!(listeners("ss: command not found"), None);
        assert_eq!(
            containers("FATA[0002] connect: connection refused", None),
            None
        );
    }

    #[test]
    fn an_applications_etcd_is_not_the_control_planes() {
        let output = "CONTAINER IMAGE CREATED STATE NAME ATTEMPT POD ID POD NAMESPACE\n\
                      a1 b1 About a minute ago Exited etcd 9 c1 etcd-0 shop\n\
                      a2 b2 2 days ago Running etcd 1 c2 etcd-cp kube-system";
        let containers = containers(output, None).unwrap();
        assert_eq!(
            containers,
            [RuntimeContainer {
                program: Program::Etcd,
                is_running: true,
                attempt: 1,
                created: None
            }]
        );
    }
}
