//! The JSON header of a checkpoint, and the names of its tensors.

use indexmap::IndexMap;
use isocortex_core::{actor::Owner, network::Sheet};
use serde::{Deserialize, Serialize};

pub const FORMAT: &str = "isocortex checkpoint";
pub const VERSION: u32 = 1;
/// The most bytes of a header, as safetensors sets it.
pub const MAX_HEADER_BYTES: u64 = 100_000_000;
/// The last tensor: the CRC-32 of the header, and then of each other tensor in the order stored.
pub const CHECKSUMS: &str = "checksums";

#[derive(Serialize, Deserialize)]
pub struct Header {
    #[serde(rename = "__metadata__", default)]
    pub metadata: Metadata,
    #[serde(flatten)]
    pub tensors: IndexMap<String, Tensor>,
}

/// Safetensors allows only texts here.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub format: String,
    pub version: String,
    /// The model, as RON.
    pub model: String,
    /// The record of training, as JSON.
    pub training: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tensor {
    pub dtype: String,
    pub shape: Vec<usize>,
    /// Where its bytes start and end, counted from the end of the header.
    pub data_offsets: (u64, u64),
}

/// The tensor that holds the array `name` of an owner in `area`.
pub fn tensor_name(area: &Sheet, owner: Owner, name: &str) -> String {
    let part = if owner == Owner::Shared { "shared" } else { "columns" };
    format!("{}{part}/{}", area_prefix(area), escape(name))
}

/// How the names of the tensors of `area`, and of no other, start.
pub fn area_prefix(area: &Sheet) -> String {
    escape(&area.name) + "/"
}

/// With its slashes escaped, no name can pass for another.
fn escape(name: &str) -> String {
    name.replace('%', "%25").replace('/', "%2F")
}

/// Where columns differ in an array's shape, its tensor is flat, and this one has where each ends.
pub fn ends_name(tensor: &str) -> String {
    format!("{tensor}/ends")
}
