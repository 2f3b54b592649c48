use crate::model::{Json, Object, Span, Time};

#[derive(Clone, Copy, Debug)]
pub struct Lease<'a>(pub &'a Object);

impl<'a> Lease<'a> {
    pub fn holder(self) -> &'a str {
        self.0.text("spec.holderIdentity")
    }

    pub fn renewed(self) -> Option<Time> {
        self.0.time("spec.renewTime")
    }

    pub fn duration(self) -> Span {
        let seconds = self.0.int("spec.leaseDurationSeconds").unwrap_or(15);
        Span::seconds(seconds.clamp(1, 86_400))
    }
}
