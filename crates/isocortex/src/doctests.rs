//! The Rust blocks of the manual, as doctests.

macro_rules! pages {
    ($($name:ident: $path:literal),* $(,)?) => {$(
        #[doc = include_str!(concat!("../../../", $path))]
        mod $name {}
    )*};
}

pages! {
    command_line: "docs/command-line.md",
    installation: "docs/installation.md",
    own_kinds: "docs/own-kinds.md",
    pictures: "docs/pictures.md",
}
