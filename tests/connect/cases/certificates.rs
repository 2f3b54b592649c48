//! Client certificates.

use serde_json::json;

use super::Table;
use crate::{
    client::{Client, base64, is_connected},
    rig::{Authority, Issued},
    site::READER,
};

/// Each form of key, with the openssl command that makes it.
const KEYS: [(&str, &str); 6] = [
    ("an RSA key in PKCS 1", "genrsa -traditional 2048"),
    ("an RSA key in PKCS 8", "genrsa 3072"),
    (
        "a P-256 key after its parameters",
        "ecparam -genkey -name prime256v1",
    ),
    (
        "a P-256 key in PKCS 8",
        "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256",
    ),
    ("a P-384 key", "ecparam -genkey -noout -name secp384r1"),
    ("an Ed25519 key", "genpkey -algorithm ed25519"),
];

/// A certificate of this X.509 version from the cluster's authority, for a key that openssl makes with `make_key`.
pub fn issue(client: &Client, version: u8, make_key: &str) -> Issued {
    let home = &client.home;
    let key = home.run_tool("openssl", make_key);
    home.write("new.key", &key);
    home.write("ca.key", client.site.rig.authority.key());
    home.write("openssl.cnf", "[req]\ndistinguished_name = name\n[name]\n");
    let form = if version == 1 {
        "-x509v1"
    } else {
        "-addext extendedKeyUsage=clientAuth"
    };
    let request = format!(
        "req -config openssl.cnf -new -key new.key -subj /CN={READER} -CA ca.crt -CAkey ca.key {form}"
    );
    let certificate = home.run_tool("openssl", &request);
    home.write("new.crt", &certificate);
    assert!(
        home.run_tool("openssl", "x509 -in new.crt -text")
            .contains(&format!("Version: {version} "))
    );
    Issued { certificate, key }
}

pub fn add(table: &mut Table) {
    for version in [1, 3] {
        for (key, make_key) in KEYS {
            table.case(&format!("v{version} with {key}"), move |client| {
                client.use_certificate(&issue(client, version, make_key));
                client.both_connect();
            });
        }
    }
    table.case("inline", |client| {
        let issued = client.site.rig.authority.client(READER);
        client.user = json!({
            "client-certificate-data": base64(&issued.certificate),
            "client-key-data": base64(&issued.key),
        });
        client.both_connect();
    });
    table.case(
        "with its key in one file, and Windows line ends",
        |client| {
            client.home.write(
                "me.pem",
                client
                    .site
                    .rig
                    .authority
                    .client(READER)
                    .pem()
                    .replace('\n', "\r\n"),
            );
            client.user = json!({"client-certificate": "me.pem", "client-key": "me.pem"});
            client.both_connect();
        },
    );
    table.case("with its issuer after it", |client| {
        let mut issued = client.site.rig.authority.client(READER);
        issued.certificate += &client.site.rig.authority.certificate();
        client.use_certificate(&issued);
        client.both_connect();
    });
    table.case("expired", |client| {
        client.use_certificate(&client.site.rig.authority.expired_client(READER));
        client.neither_connects("expired at 2020-01-01");
    });
    table.case("expired, beside a token that works", |client| {
        client.use_certificate(&client.site.rig.authority.expired_client(READER));
        client.user["token"] = json!("oncall-token");
        client.both_connect();
    });
    table.case("from another authority", |client| {
        client.use_certificate(&Authority::new("other").client(READER));
        client.neither_connects("401");
    });
    table.case("with another certificate's key", |client| {
        let mut issued = client.site.rig.authority.client(READER);
        issued.key = client.site.rig.authority.client(READER).key;
        client.use_certificate(&issued);
        client.neither_connects("key does not belong to");
    });
    table.case("without its key", |client| {
        client.use_certificate(&client.site.rig.authority.client(READER));
        client.user = json!({"client-certificate": "me.crt"});
        client.neither_connects("no client-key");
    });
    table.case("both inline and in a file", |client| {
        let issued = client.site.rig.authority.client(READER);
        client.use_certificate(&issued);
        client.user["client-certificate-data"] = json!(base64(&issued.certificate));
        client.neither_connects("both client-certificate and client-certificate-data");
    });
    table.case("rotated while we run", |client| {
        client.use_certificate(&client.site.rig.authority.expired_client(READER));
        let watch = client.watch();
        watch.until_root("client.credentials-rejected", "expired");
        client.use_certificate(&client.site.rig.authority.client(READER));
        watch.until("a connection", is_connected);
    });
    for (key, make_key) in [
        ("a P-521 key", "ecparam -genkey -name secp521r1"),
        ("an RSA key of 1024 bits", "genrsa 1024"),
    ] {
        table.case(&format!("differs with {key}"), move |client| {
            client.use_certificate(&issue(client, 3, make_key));
            client.only_kubectl_connects("its client key is none of RSA with 2048 to 4096 bits");
        });
    }
}
