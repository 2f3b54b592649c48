pub async fn run(_: super::Context, _: super::args::Dashboard) -> color_eyre::Result<u8> {
    Ok(0)
}
pub async fn demo(_: super::Context, _: super::args::Dashboard) -> color_eyre::Result<u8> {
    Ok(0)
}
