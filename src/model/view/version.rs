use std::fmt;

/// A Kubernetes or OpenShift version, without what follows the patch number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl Version {
    /// Reads `v1.31.2+k3s1`, `4.18.3` or `1.30`.
    pub fn parse(text: &str) -> Option<Self> {
        let parts = text.trim_start_matches('v').split(['.', '-', '+', '_']);
        let mut numbers = parts.map(|part| part.parse().ok());
        Some(Self {
            major: numbers.next()??,
            minor: numbers.next()??,
            patch: numbers.next().flatten().unwrap_or(0),
        })
    }

    pub fn of_image(image: &str) -> Option<Self> {
        Self::parse(image.split('@').next()?.rsplit_once(':')?.1)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

/// A version to upgrade to. Without a patch number, any release of that minor version will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    pub major: u32,
    pub minor: u32,
    pub patch: Option<u32>,
}

impl Release {
    pub fn after(version: Version) -> Self {
        Self {
            major: version.major,
            minor: version.minor.saturating_add(1),
            patch: None,
        }
    }

    pub fn includes(self, version: Version) -> bool {
        (self.major, self.minor) == (version.major, version.minor)
            && self.patch.is_none_or(|own| own == version.patch)
    }

    /// Its oldest version.
    pub fn first(self) -> Version {
        Version {
            major: self.major,
            minor: self.minor,
            patch: self.patch.unwrap_or(0),
        }
    }
}

impl std::str::FromStr for Release {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let core = text.split(['-', '+']).next().unwrap_or_default();
        let parts = core.trim_start_matches('v').split('.');
        let numbers: Result<Vec<u32>, _> = parts.map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[major, minor, ref patch @ ..]) if patch.len() <= 1 => Ok(Self {
                major,
                minor,
                patch: patch.first().copied(),
            }),
            _ => Err("use a version such as 1.34, 1.34.3 or 4.19.1"),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.patch {
            Some(_) => self.first().fmt(f),
            None => write!(f, "{}.{}", self.major, self.minor),
        }
    }
}
