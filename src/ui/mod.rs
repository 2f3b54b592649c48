#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize, clap::ValueEnum)]
pub enum Notify {
    #[default]
    Off,
}
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
pub enum Palette {
    #[default]
    Auto,
    Mono,
}
