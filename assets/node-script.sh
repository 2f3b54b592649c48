#!/bin/sh
# Writes a tar of a control-plane machine's evidence to standard output, for kubevitals.
#
#     sudo sh node-script.sh > machine.tar
#     kubevitals check --from machine.tar
#
# It only reads. It stages its copy in memory (/dev/shm or /run), and removes that copy when it ends.
# No file is copied as it is: each passes through one of the filters below. Of any other file, keys
# included, it gives only the name, size and date. The layout is that of an sos report.

# The dollar signs in single quotes are awk's.
# shellcheck disable=SC2016

set -u
umask 077
export LC_ALL=C SYSTEMD_COLORS=0

# The folder that stands for /. Files and the machine's own commands are both looked for beneath it.
root=${KUBEVITALS_ROOT:-}

COMMAND_SECONDS=10
TOTAL_SECONDS=60
FILE_BYTES=262144
JOURNAL_BYTES=1048576
TOTAL_BYTES=33554432

UNITS='kubelet containerd crio docker cri-docker etcd k3s rke2-server k0scontroller haproxy keepalived'

# ---- What may leave the machine ----
#
# Each table is a list of extended regular expressions. kubevitals is compiled with these same tables,
# and applies them to all else that it reads.

# Settings whose text is read, or is no secret. Capitals, dashes and underscores do not count.
HARMLESS_NAMES='
  api-version kind name namespace component tier app k8s-app type version state phase schedule
  .*(account|claim|class|cluster|container|host|node|runtime|secret|server|service)-name hostname-override
  .*image .*policy .*mode .*domain .*format .*plugins .*labels .*taints? .*issuer .*address .*address-types
  host port scheme protocol sub-path operator effect cgroup-driver cgroup-manager runtime-type snapshotter
  feature-gates runtime-config controllers cloud-provider disable log-level storage-backend api-audiences
  requestheader-.* tls-san tls-cipher-suites tls-min-version server etcd-servers etcd-name
  (etcd-)?initial-cluster(-state)? .*-urls
'

# Values that are no secret under any other name: numbers, durations, versions, paths and addresses.
HARMLESS_VALUES='
  <redacted[^>]*> [Tt]rue [Ff]alse null [-+]?[0-9.]+(%|[kmKMGT]i?B?)? ([0-9.]+(ns|us|ms|s|m|h|d))+
  v[0-9][0-9.]*((alpha|beta)[0-9]+)? (unix://|file://)?/([a-z][a-z0-9_-]*(/[A-Za-z0-9_.-]*)*)?
  ([0-9.]*|localhost|\[[0-9a-f:]+\])[:/][0-9]+ [0-9a-f]*:[0-9a-f]*:[0-9a-f:]*(/[0-9]+)?
  https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:[0-9]+)?/?
'

# How the name of a credential ends, in small letters. Its value is hidden even if it looks harmless.
CREDENTIAL_NAMES='
  pass passwd password passphrase pwd token secret credentials? auth authorization [a-z0-9][_.-]?key
  key-data cookie signature dsn datasource
'

# What such a name can have that is no credential: a switch, or the file that holds it.
NO_CREDENTIAL='<redacted[^>]*> [Tt]rue [Ff]alse null nil /[a-z]+(/[a-z0-9_.-]+)+'

# What follows such a name in a sentence, as in "cannot get a token: connection refused".
PROSE='[A-Za-z][a-z]*([-/][a-z]+)* ([A-Z][a-z]+)+ [A-Z][A-Z][A-Z][A-Z]? v?[0-9][0-9.]?[0-9.]?[0-9.]?[0-9]? .*:'
PROSE_AFTER_A_FLAG='-.* and are can cannot flag for has in is must needs not option or requires should to was with'

# Credentials that tell what they are: those of OpenShift, k3s, kubeadm and others, a JWT, and PEM.
TOKENS='
  sha256~[A-Za-z0-9_-]{20,} K10[0-9a-f]{16,}::[^[:space:]"]+ \b[a-z0-9]{6}\.[a-z0-9]{16}\b
  \bA[KS]IA[A-Z0-9]{16}\b \b(gh[opsu]_|github_pat_|glpat-|xox[abps]-|tskey-|hv[sb]\.)[A-Za-z0-9_-]{10,}
  \b[Aa]uthorization:.(Token|token|Negotiate|Digest|ApiKey).[^[:space:]"]+ \bsig=[A-Za-z0-9%+/=]{10,}
  eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_.-]{8,} LS0tLS1CRUdJTi[A-Za-z0-9+/=]+
'

# Joins a table into one expression.
any_of() {
  printf '(%s)' "$(printf '%s\n' "$1" | tr -s ' ' '\n' | grep . | tr '\n' '|' | sed 's/|$//')"
}

harmless_name="^$(any_of "$HARMLESS_NAMES" | tr -d -- -)\$"
harmless_value="^$(any_of "$HARMLESS_VALUES")\$"
credential_name="$(any_of "$CREDENTIAL_NAMES")\$"
no_credential="^$(any_of "$NO_CREDENTIAL")\$"
prose="^$(any_of "$PROSE")\$"
prose_after_a_flag="^$(any_of "$PROSE_AFTER_A_FLAG")\$"
token=$(any_of "$TOKENS")
export harmless_name harmless_value credential_name no_credential prose prose_after_a_flag

# For both of the awk programs below. \047 is a single quote.
SHARED_AWK='
  BEGIN { HIDDEN = "<redacted>" }

  # Takes so many characters off the front of the rest of the line.
  function take(count,   taken) {
    taken = substr(rest, 1, count)
    rest = substr(rest, count + 1)
    return taken
  }

  function is_credential(name) { return name == "value" || tolower(name) ~ ENVIRON["credential_name"] }

  function is_harmless(name, text,   count, items) {
    if (text == "") return 1
    if (is_credential(name)) return text ~ ENVIRON["no_credential"]
    name = tolower(name)
    gsub(/[-_]/, "", name)
    if (name ~ ENVIRON["harmless_name"]) return 1
    gsub(/["\047]/, "", text)
    for (count = split(text, items, ","); count > 0; count--) {
      sub(/^[A-Za-z0-9_.\/-]+=/, "", items[count])
      if (items[count] !~ ENVIRON["harmless_value"]) return 0
    }
    return 1
  }'

# ---- Filters ----

# Runs one stage of a filter. A pipeline would hide its failure, so that leaves a mark.
must() {
  "$@" || : >"$stage/failed"
}

# Keeps the certificates of a PEM file, and nothing else.
certificates() {
  tr -d '\r' | awk '
    /^-----BEGIN CERTIFICATE-----$/ { block = $0; next }
    block != "" && /^-----END CERTIFICATE-----/ { print block "\n-----END CERTIFICATE-----"; block = "" }
    block != "" && /^[A-Za-z0-9+\/=]+$/ { block = block "\n" $0; next }
    { block = "" }'
}

# Keeps a kubeconfig's servers and certificates. Every other line is dropped.
kubeconfig() {
  tr -d '\r' | sed -n -E \
    -e '/^[ -]*(clusters|cluster|users|user):$/p' \
    -e '/^[ -]*name: [^ ]+$/p' \
    -e 's,^([ -]*server: "?https?://)([^ ]*@)?([^ ?]+)$,\1\3,p' \
    -e '/^[ -]*(certificate-authority|client-certificate): "?[A-Za-z0-9_.\/-]+"?$/p' \
    -e '/^[ -]*certificate-authority-data: "?[A-Za-z0-9+\/=]+"?$/p' \
    -e '/^[ -]*client-certificate-data: "?[A-Za-z0-9+\/=]+"?$/p' |
    while IFS= read -r line; do
      case $line in
        # Some tools put the key in the same field as its certificate.
        *-data:*) printf '%s %s\n' "${line%%: *}:" "$(printf %s "${line#*: }" | tr -d '"' |
          base64 -d | certificates | base64 | tr -d '\n')" ;;
        *) printf '%s\n' "$line" ;;
      esac
    done
}

# Of YAML, JSON, TOML and environment files, keeps the layout, the keys and the harmless values, and drops
# the comments. Each line keeps its number, and a syntax error stays one.
configuration() {
  must awk "$SHARED_AWK"'
    function flag_length(word) { return match(word, /^(--[A-Za-z][A-Za-z0-9_.-]*|-[a-z][a-z-]*)(=|$)/) ? RLENGTH : 0 }

    # The global "flag" is the one that the next word may be the value of.
    function command_line(text,   count, words, i, at, kept) {
      count = split(text, words, /[ \t]/)
      for (i = 1; i <= count; i++) {
        at = flag_length(words[i])
        if (words[i] == "" || words[i] == "\\") {
          # A gap, or a line that goes on.
        } else if (at && words[i] !~ /=/) {
          flag = words[i]
        } else {
          if (at) flag = substr(words[i], 1, at - 1)
          if (!is_harmless(flag, substr(words[i], at + 1))) words[i] = substr(words[i], 1, at) HIDDEN
          flag = ""
        }
        kept = kept (i > 1 ? " " : "") words[i]
      }
      return kept
    }

    function value(name, text,   at) {
      if (is_credential(name)) return is_harmless(name, text) ? text : HIDDEN
      if (tolower(name) ~ /(args?|env|environment)$/ && match(text, /^[A-Za-z][A-Za-z0-9_.-]*=[^=]/)) {
        at = RLENGTH - 1
        return substr(text, 1, at) value(substr(text, 1, at - 1), substr(text, at + 1))
      }
      if (flag != "" || text ~ /(^|[ \t])--?[A-Za-z]/) return command_line(text)
      return is_harmless(name, text) ? text : HIDDEN
    }

    function key(text) {
      name = text
      gsub(/^export +|["\047:= \t]/, "", name)
      column = length(out)
      out = out text
      flag = ""
      may_be_key = 0
      has_key = 1
    }

    # The rest of a string, of which the opening quote has been taken.
    function quoted(   end, text) {
      if (quote == "\"") end = match(rest, /^([^"\\]|\\.)*"/) ? RLENGTH : 0
      else end = index(rest, quote)
      text = take(end ? end - 1 : length(rest))
      out = out value(name, text) take(end ? length(quote) : 0)
      if (end) quote = ""
      has_value = 1
    }

    function unquoted(   text) {
      text = take(match(rest, depth ? "[ \t]*([],}]|$)|[ \t]+#" : "[ \t]*$|[ \t]+#") - 1)
      if (text ~ /^[|>][-+0-9]*$/) block = column + 1
      out = out (block ? text : value(name, text))
      has_value = 1
    }

    function token(   mark) {
      if (quote != "") quoted()
      else if (match(rest, /^[ \t]+/)) out = out take(RLENGTH)
      else if (rest ~ /^[#;]/) rest = ""
      else if (may_be_key && !depth && rest ~ /^-([ \t]|$)/) { column = length(out); out = out take(1); is_item = 1 }
      else if (may_be_key && match(rest, /^("[A-Za-z0-9_.\/-]+"|\047[A-Za-z0-9_.\/-]+\047)[ \t]*[:=]/)) key(take(RLENGTH))
      else if (may_be_key && match(rest, /^[A-Za-z_<][A-Za-z0-9_.\/<-]*:([ \t]|$)/)) key(take(RLENGTH))
      else if (may_be_key && !is_item && match(rest, /^(export +)?[A-Za-z_][A-Za-z0-9_.-]*[ \t]*=/)) key(take(RLENGTH))
      else if (match(rest, /^("""|\047\047\047|"|\047)/)) { quote = take(RLENGTH); out = out quote }
      else if (rest ~ /^[[{]/ || (depth && rest ~ /^[],}]/)) {
        mark = take(1)
        out = out mark
        depth += (mark ~ /[[{]/) - (mark ~ /[]}]/)
        may_be_key = mark ~ /[{,]/
        if (mark ~ /[]}]/) name = ""
      }
      else if (!is_credential(name) && match(rest, /^[&*][a-z_-]+([ \t]|$)/)) out = out take(RLENGTH)
      else unquoted()
    }

    { sub(/\r$/, ""); match($0, /^ */) }
    NR == 1 { sub(/^\357\273\277/, "") }
    block && (RLENGTH >= block || NF == 0) { print ""; next }
    { block = 0 }
    # The start of a YAML document, or the heading of a section.
    quote == "" && !depth && (/^---[ \t]*$/ || /^[ \t]*\[+[A-Za-z][^=#, ]*\]+[ \t]*$/) { print; next }
    {
      # A key speaks for what stands on its own line, and for the items of its list.
      if (quote != "" || (!depth && $0 !~ /^[ \t]*(-[ \t]|#|$)/)) name = is_credential(name) ? name : ""
      rest = $0
      out = ""
      may_be_key = 1
      is_item = has_key = has_value = 0
      while (rest != "") token()
      if (has_key && has_value && !depth && !is_credential(name)) name = ""
      print out
    }' | free_text
}

# Of fstab and /proc/mounts, keeps the device, the folder, the type, and the options that are read.
mounts() {
  must awk '
    /^[ \t]*#/ || NF < 4 { print ""; next }
    { print $1, $2, $3, ("," $4 "," ~ /,ro,/ ? "ro" : "rw") ("," $4 "," ~ /,noauto,/ ? ",noauto" : ""), 0, 0 }' | free_text
}

without_comments() {
  must sed 's/#.*//' | free_text
}

cgroup_arguments() {
  must awk '{ for (i = 1; i <= NF; i++) if ($i ~ /^[a-z_.]*cgroup[a-z0-9_]*=/) print $i }'
}

# Of logs and the output of commands, hides whatever has the name or the shape of a credential.
free_text() {
  must sed -E \
    -e "s#$token#<redacted>#g" \
    -e 's#,Value:.*,ValueFrom:#,Value:<redacted>,ValueFrom:#' \
    -e 's#(^| )[A-Za-z0-9+/]{64}$#\1<redacted>#' \
    -e 's#( (-u|--user) +[^ :]+:)[^ "]+#\1<redacted>#g' | must awk "$SHARED_AWK"'

    BEGIN { worth_reading = ENVIRON["credential_name"]; sub(/\$$/, "|basic|bearer|\"value", worth_reading) }

    # Whether to hide the text after "name=", "name: " or "name ".
    function is_secret(name, link, text) {
      if (!is_credential(name) && link ~ /=/ && name ~ /^(--[A-Za-z]|[A-Z][A-Z0-9]*_[A-Z0-9_]+$)/)
        return text !~ /^--/ && !is_harmless(name, text)
      if (text == "" || text ~ ENVIRON["no_credential"]) return 0
      if (link !~ /[:=]/ && name ~ /^--/) return is_credential(name) && text !~ ENVIRON["prose_after_a_flag"]
      if (link !~ /[:=]/) return tolower(name) ~ /^(basic|bearer|password)$/ && link == " " && !is_prose(text)
      if (!is_credential(name) || (name == "value" && link !~ /^\\*":/)) return 0
      if (name == "secret" && text ~ /^[a-z0-9-]+\/[a-z0-9.-]+$/) return 0
      if (link !~ /^: ?$/) return 1
      return !is_prose(text) || (rest == "" && tolower(name) ~ /pass|key/)
    }

    function is_prose(word) {
      sub(/\.$/, "", word)
      return length(word) < 24 && word ~ ENVIRON["prose"]
    }

    function without_named_secrets(line,   kept, name, link, text) {
      rest = line
      while (match(rest, /[A-Za-z0-9_.-]+/)) {
        kept = kept take(RSTART - 1)
        name = take(RLENGTH)
        link = match(rest, /^(\\*["\047]? ?[:=] *\[?\\*["\047]?|["\047]?[, ] *["\047]?)/) ? take(RLENGTH) : ""
        kept = kept name link
        if (link == "") continue
        if (link ~ /\\"$/) match(rest, /^[^"]*/)
        else if (link ~ /"$/) match(rest, /^([^"\\]|\\.)*/)
        else if (link ~ /\047$/) match(rest, /^[^\047]*/)
        else match(rest, /^[^ \t"\047]*/)
        text = substr(rest, 1, RLENGTH)
        sub(link ~ /["\047]$/ ? "\\\\+$" : "[]\\\\,;)}]+$", "", text)
        take(length(text))
        if (is_secret(name, link, text)) kept = kept HIDDEN
        else rest = text rest
      }
      return kept rest
    }

    # "user:password@host", with or without a scheme, and "scheme://token@host".
    function without_login(word,   start, login, host, colon) {
      start = match(word, /^[^@]*:\/\//) ? RLENGTH : 0
      match(word, /@[^@]*$/)
      login = substr(word, start + 1, RSTART - start - 1)
      host = substr(word, RSTART)
      colon = index(login, ":")
      if (host ~ /^@(sha[0-9]+:|v[0-9]+\.)/ || login ~ /^([^:\/]*(:[0-9]+)?\/|(system|oidc|serviceAccount|mailto):)/) return word
      if (!colon && (!start || word ~ /ssh:\/\//)) return word
      return substr(word, 1, start + colon) HIDDEN host
    }

    # Capitals, small letters, and digits in three places: no name is spelt so.
    function without_random(word) {
      return length(word) >= 12 && word ~ /[A-Z]/ && word ~ /[a-z]/ && word ~ /[0-9][A-Za-z]+[0-9]+[A-Za-z]+[0-9]/ ? HIDDEN : word
    }

    function each(line, pattern,   kept, word) {
      rest = line
      while (match(rest, pattern)) {
        kept = kept take(RSTART - 1)
        word = take(RLENGTH)
        kept = kept (word ~ /@/ ? without_login(word) : without_random(word))
      }
      return kept rest
    }

    /-----BEGIN [A-Z ]*PRIVATE KEY-----/ {
      is_last_of_key = /-----END [A-Z ]*PRIVATE KEY-----/
      sub(/-----BEGIN [A-Z ]*PRIVATE KEY-----.*/, HIDDEN)
      starts_key = !is_last_of_key
    }
    is_in_key { is_in_key = !/-----END /; print ""; next }
    { is_in_key = starts_key; starts_key = 0 }
    /@/ { $0 = each($0, "[^ \t\"\047]+@[^ \t\"\047]+") }
    /--|[A-Z0-9]_[A-Z]/ || tolower($0) ~ worth_reading {
      $0 = without_named_secrets($0)
    }
    /[0-9][A-Za-z]+[0-9]+[A-Za-z]+[0-9]/ { $0 = each($0, "[A-Za-z0-9]+") }
    { print }'
}

# ---- Collecting ----

missing() {
  printf '%s\n' "$1" | free_text >>"$out/kubevitals/missing"
  check_stage
}

# Follows each write. A copy with a part lost would tell of faults that the machine does not have.
check_stage() {
  if [ -e "$stage/failed" ] || ! printf . >"$stage/room" || ! rm "$stage/room"; then
    echo "node-script: cannot stage its copy in ${stage%/*}: that is full, or a filter failed" >&2
    exit 74
  fi
}

# Whether time and room are left for the thing named.
may_collect() {
  if [ "$(date +%s)" -ge "$deadline" ] || [ "$bytes" -ge "$TOTAL_BYTES" ]; then
    missing "$1: skipped, as the limit of time or size was reached"
    return 1
  fi
}

# Runs a command within the time limit, where the machine can enforce one.
bounded() {
  if command -v timeout >/dev/null; then
    timeout -s KILL "$COMMAND_SECONDS" "$@" </dev/null
  else
    "$@" </dev/null
  fi
}

# copy FILTER head|tail FILE...
copy() {
  filter=$1 end=$2
  shift 2
  for file; do
    path=${file#"$root"}
    if [ ! -f "$file" ] || [ -e "$out$path" ] || ! may_collect "$path"; then
      continue
    fi
    bounded "$end" -c "$FILE_BYTES" "$file" >"$stage/raw" 2>/dev/null
    status=$?
    check_stage
    if [ "$status" != 0 ]; then
      missing "$path: cannot be read"
    elif [ "$end" = head ] && [ "$(wc -c <"$stage/raw")" -ge "$FILE_BYTES" ]; then
      missing "$path: skipped, as it is too large"
    else
      keep "$filter" "$FILE_BYTES" "$out$path"
    fi
  done
}

# keep FILTER LIMIT FILE: filters what was just read into the copy.
keep() {
  must mkdir -p "${3%/*}"
  whole_lines "$2" | must "$1" >"$3"
  check_stage
  bytes=$((bytes + $(wc -c <"$3")))
}

# A tail of the given size starts within a line, where a credential would have lost its name.
whole_lines() {
  if [ "$(wc -c <"$stage/raw")" -ge "$1" ]; then sed 1d "$stage/raw"; else cat "$stage/raw"; fi
}

# sudo's PATH lacks the folders that k3s, RKE2 and k0s install into.
locate() {
  for folder in /usr/bin /usr/sbin /bin /sbin /usr/local/bin /opt/bin /var/lib/rancher/rke2/bin; do
    if [ -x "$root$folder/$1" ]; then
      printf '%s\n' "$root$folder/$1"
      return
    fi
  done
  return 1
}

# run FILE COMMAND ARGUMENT...
run() {
  path=$1 program=$2
  shift 2
  may_collect "$program $*" || return
  if ! found=$(locate "$program"); then
    missing "$program: not installed"
    return
  fi
  { bounded "$found" "$@" 2>"$stage/errors"; echo $? >"$stage/status"; } | tail -c "$JOURNAL_BYTES" >"$stage/raw"
  check_stage
  status=$(cat "$stage/status")
  # A command that was killed has told only a part.
  if [ "$status" -gt 128 ] || { [ "$status" != 0 ] && [ ! -s "$stage/raw" ]; }; then
    missing "$program $*: status $status: $(tail -n 1 "$stage/errors")"
  else
    keep free_text "$JOURNAL_BYTES" "$out/$path"
  fi
}

# Gives the size, date and name of each file in the folders named.
list() {
  for folder; do
    [ -e "$folder" ] || continue
    bounded find -L "$folder" -maxdepth 2 -exec stat -L -c '%s %Y %n' {} + 2>/dev/null | head -n 500 |
      while read -r size date file; do printf '%s %s %s\n' "$size" "$date" "${file#"$root"}"; done
  done >>"$out/kubevitals/files"
  check_stage
}

collect_state() {
  run sos_commands/systemd/systemctl_list-units_--all systemctl list-units --all --no-pager --type=service,mount
  run sos_commands/systemd/systemctl_list-unit-files systemctl list-unit-files --no-pager --type=service
  run sos_commands/networking/ip_-o_addr ip -o addr
  if locate ss >/dev/null; then
    run sos_commands/networking/ss_-tlnp ss -tlnp
  else
    run sos_commands/networking/netstat_-tlnp netstat -W -tlnp
  fi
  run sos_commands/filesys/df_-lPk df -lPk
  run sos_commands/filesys/df_-lPi df -lPi
  if [ -d "$root/var/lib/rancher/rke2" ]; then
    export CRI_CONFIG_FILE="$root/var/lib/rancher/rke2/agent/etc/crictl.yaml"
  fi
  # On k3s the control plane has no containers, and its crictl would unpack files.
  if [ ! -d "$root/var/lib/rancher/k3s" ]; then
    run sos_commands/crio/crictl_ps_-a crictl ps -a
  fi
  # The one request that it makes: to this machine's own API server, without credentials.
  run kubevitals/readyz curl -q -ksS --noproxy '*' -m 6 -w '\nstatus %{http_code}\n' 'https://localhost:6443/readyz?verbose'
  copy without_comments head "$root/etc/hostname" "$root/proc/sys/kernel/hostname" "$root/etc/hosts"
  copy mounts head "$root/etc/fstab" "$root/proc/mounts"
  copy cgroup_arguments head "$root/proc/cmdline"
  copy free_text head "$root/proc/swaps" "$root/proc/cgroups" "$root/proc/meminfo" "$root/proc/uptime" \
    "$root/sys/fs/cgroup/cgroup.controllers"
}

collect_configuration() {
  # The kubelet reads every file in these folders, whatever its name. Only those that hold a pod are copied.
  for manifest in "$root"/etc/kubernetes/manifests/* "$root"/var/lib/rancher/rke2/agent/pod-manifests/*; do
    if [ -f "$manifest" ] && grep -q containers "$manifest"; then
      copy configuration head "$manifest"
    fi
  done
  for config in "$root"/etc/kubernetes/*.conf "$root/etc/kubernetes/kubeconfig" "$root/var/lib/kubelet/kubeconfig" \
    "$root"/etc/rancher/*/k3s.yaml "$root"/etc/rancher/*/rke2.yaml "$root/var/lib/k0s/pki/admin.conf"; do
    # On OpenShift, kubelet.conf is the kubelet's configuration.
    if [ -f "$config" ] && grep -q KubeletConfiguration "$config"; then
      copy configuration head "$config"
    else
      copy kubeconfig head "$config"
    fi
  done
  copy configuration head "$root/var/lib/kubelet/config.yaml" "$root/var/lib/kubelet/kubeadm-flags.env" \
    "$root/etc/kubernetes/kubelet-config.yaml" "$root/etc/kubernetes/kubelet.env" \
    "$root/etc/default/kubelet" "$root/etc/sysconfig/kubelet" "$root"/etc/systemd/system/kubelet.service.d/*.conf \
    "$root/etc/containerd/config.toml" "$root"/etc/containerd/conf.d/*.toml \
    "$root/etc/crio/crio.conf" "$root"/etc/crio/crio.conf.d/* \
    "$root/etc/docker/daemon.json" "$root/etc/etcd.env" "$root/etc/k0s/k0s.yaml" \
    "$root"/etc/rancher/*/config.yaml "$root"/etc/rancher/*/config.yaml.d/*.yaml \
    "$root"/var/lib/rancher/*/server/db/etcd/config
}

collect_certificates() {
  resources=$root/etc/kubernetes/static-pod-resources
  for pki in "$root/etc/kubernetes/pki" "$root/etc/kubernetes/ssl" "$root"/var/lib/rancher/*/server/tls \
    "$root"/var/lib/rancher/*/agent "$root/var/lib/k0s/pki"; do
    copy certificates head "$pki"/*.crt "$pki"/etcd/*.crt
  done
  copy certificates head "$root"/var/lib/kubelet/pki/kubelet-*-current.pem \
    "$resources"/kube-apiserver-certs/secrets/*/tls.crt "$resources"/etcd-certs/secrets/etcd-all-certs/*.crt
}

# For each path that the configuration names: whether it exists, and the certificates in it.
collect_named_files() {
  find "$out/etc/kubernetes" "$out/etc/rancher" "$out/var/lib" -type f ! -name '*.crt' ! -name '*.pem' \
    -exec grep -ohE '(=|: "?|unix://)/[A-Za-z0-9_./-]+' {} + 2>/dev/null |
    sed -E -e 's,^(=|: "?|unix://),,' -e '/\.\./d' | sort -u | head -n 200 >"$stage/named"
  while read -r named; do
    may_collect "$named" || break
    if [ ! -e "$root$named" ]; then
      printf 'absent %s\n' "$named" >>"$out/kubevitals/files"
      continue
    fi
    printf '%s %s\n' "$(bounded stat -L -c '%s %Y' "$root$named")" "$named" >>"$out/kubevitals/files"
    case $named in
      *key*) ;;
      *.crt | *.pem) copy certificates head "$root$named" ;;
    esac
  done <"$stage/named"
  check_stage
}

collect_logs() {
  for unit in $UNITS; do
    if grep -qs "^$unit\.service " "$out/sos_commands/systemd/systemctl_list-unit-files"; then
      run "sos_commands/logs/journalctl_--no-pager_--unit_$unit" journalctl --no-pager -o short-iso -n 3000 -u "$unit"
    fi
  done
  run sos_commands/logs/journalctl_--no-pager_--dmesg journalctl --no-pager -o short-iso -n 500 -k -p warning
  for container in etcd kube-apiserver kube-controller-manager kube-scheduler kube-vip haproxy keepalived; do
    # The three newest runs. The kubelet's names hold no spaces.
    # shellcheck disable=SC2012
    ls -t "$root"/var/log/pods/kube-system_*/"$container"/*.log "$root"/var/log/pods/openshift-*/"$container"/*.log \
      2>/dev/null | head -n 3 >"$stage/runs"
    while read -r log; do copy free_text tail "$log"; done <"$stage/runs"
  done
  copy free_text tail "$root/var/lib/rancher/rke2/agent/logs/kubelet.log" "$root/var/log/k3s.log" \
    "$root"/var/lib/rancher/*/agent/containerd/containerd.log
}

main() {
  if [ -t 1 ]; then
    echo 'node-script: this writes a tar; send its output to a file' >&2
    exit 64
  fi
  # Both folders are in memory, so a full disk does not matter.
  stage=$(mktemp -d /dev/shm/kubevitals.XXXXXX 2>/dev/null || mktemp -d /run/kubevitals.XXXXXX) || exit 73
  trap 'rm -rf "$stage"' EXIT
  trap 'exit 1' HUP INT PIPE TERM
  export TMPDIR="$stage"

  top=machine-$(cat "$root/proc/sys/kernel/hostname" "$root/etc/hostname" 2>/dev/null | head -n 1 | tr -cd 'A-Za-z0-9.-')
  out=$stage/$top
  deadline=$(($(date +%s) + TOTAL_SECONDS))
  bytes=0
  must mkdir -p "$out/kubevitals" "$out/sos_commands/date"
  [ -n "$root" ] || [ "$(id -u)" = 0 ] || missing 'most files: skipped, as the script did not run as root'

  collect_configuration
  collect_certificates
  collect_named_files
  collect_state
  collect_logs
  # Last, so that an edit which stopped a pod meanwhile is seen.
  list "$root/etc/kubernetes/manifests" "$root/var/lib/rancher/rke2/agent/pod-manifests" "$root/etc/kubernetes"
  # Where a manifest is moved to, to stop its pod.
  list "$root"/root/kube-*.yaml "$root/root/etcd.yaml"
  date >"$out/sos_commands/date/date"
  date -u >"$out/sos_commands/date/date_--utc"
  check_stage
  tar -C "$stage" -cf - "$top"
}

# Last, so that a script that is cut off on its way does nothing.
main
