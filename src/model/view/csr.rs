use crate::model::{Json, Object, certificate::requested_name};

/// A CertificateSigningRequest.
#[derive(Clone, Copy, Debug)]
pub struct Csr<'a>(pub &'a Object);

impl<'a> Csr<'a> {
    pub fn signer(self) -> &'a str {
        self.0.text("spec.signerName")
    }

    pub fn requester(self) -> &'a str {
        self.0.text("spec.username")
    }

    pub fn is_for_a_kubelet(self) -> bool {
        self.signer().contains("kubelet")
    }

    /// Whether it asks for a certificate to serve with, rather than one to reach the API with.
    pub fn is_for_serving(self) -> bool {
        self.signer().ends_with("kubelet-serving")
    }

    pub fn is_pending(self) -> bool {
        self.0.conditions().next().is_none()
    }

    /// A kubelet that is bootstrapping has its name only inside the request.
    pub fn node(self) -> Option<String> {
        let node_in = |user: &str| user.strip_prefix("system:node:").map(str::to_owned);
        node_in(self.requester()).or_else(|| node_in(&requested_name(self.0.text("spec.request"))?))
    }
}
