//! Models as JSON that reads back bit for bit.

use std::io::Read;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::Model;
use super::migrate::{FORMAT_VERSION, migrate};
use crate::draft::Draft;
use crate::error::{Error, Result};

/// The largest model file that is read.
pub const MAX_MODEL_BYTES: u64 = 256 << 20;
const FORMAT: &str = "sparsemark-model";

#[derive(Serialize)]
struct File<'m> {
    format: &'static str,
    format_version: u64,
    checksum: String,
    model: &'m Model,
}

/// FNV-1a over the values, so that spacing, key order and the spelling of numbers do not matter.
fn checksum(model: &Value) -> String {
    fn feed(value: &Value, hash: &mut u64) {
        let mut add = |tag: u8, bytes: &[u8]| {
            *hash = [tag].iter().chain(bytes).fold(*hash, |hash, &byte| {
                (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3)
            });
        };
        match value {
            Value::Null => add(0, &[]),
            Value::Bool(flag) => add(1, &[u8::from(*flag)]),
            Value::Number(number) => add(2, &number.as_f64().unwrap_or_default().to_le_bytes()),
            Value::String(text) => add(3, text.as_bytes()),
            Value::Array(items) => {
                add(4, &(items.len() as u64).to_le_bytes());
                items.iter().for_each(|item| feed(item, hash));
            }
            Value::Object(fields) => {
                let sorted: std::collections::BTreeMap<_, _> = fields.iter().collect();
                sorted.keys().for_each(|key| add(5, key.as_bytes()));
                sorted.values().for_each(|item| feed(item, hash));
            }
        }
    }
    let mut hash = 0xCBF2_9CE4_8422_2325;
    feed(model, &mut hash);
    format!("{hash:016x}")
}

fn damaged(error: serde_json::Error) -> Error {
    Error::Model(format!(
        "{error}. The file may be cut short or of another kind"
    ))
}

fn too_large() -> Error {
    Error::Model(format!(
        "it is past the limit of {} MiB",
        MAX_MODEL_BYTES >> 20
    ))
}

impl Model {
    /// The model as versioned JSON, with a checksum.
    pub fn to_json(&self) -> Result<String> {
        let checksum = checksum(&serde_json::to_value(self).map_err(damaged)?);
        serde_json::to_string_pretty(&File {
            format: FORMAT,
            format_version: FORMAT_VERSION,
            checksum,
            model: self,
        })
        .map_err(damaged)
    }

    /// Reads what [`Model::to_json`] wrote in this release or an earlier one, and refuses it if it has been changed.
    pub fn from_json(json: impl AsRef<[u8]>) -> Result<Self> {
        let mut file: Value = serde_json::from_slice(json.as_ref()).map_err(damaged)?;
        let problem = match file["format_version"]
            .as_u64()
            .filter(|_| file["format"] == FORMAT)
        {
            None | Some(0) => "it does not state the format and its version".to_owned(),
            Some(version) if version > FORMAT_VERSION => {
                format!(
                    "its format version is {version}, and this release reads up to {FORMAT_VERSION}. Upgrade sparsemark"
                )
            }
            _ if file["checksum"] != checksum(&file["model"]) => {
                "it has been edited or damaged since it was saved. Restore the file, or fit again"
                    .to_owned()
            }
            Some(version) => {
                let mut model = file["model"].take();
                migrate(&mut model, version);
                return serde_json::from_value(model)
                    .map_err(|error| Error::Model(error.to_string()));
            }
        };
        Err(Error::Model(problem))
    }

    /// Writes the model, by way of a [`Draft`]: `path` holds either its old content or all of the new, never a part.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let json = self.to_json()? + "\n";
        if json.len() as u64 > MAX_MODEL_BYTES {
            return Err(too_large());
        }
        Draft::new(path)?.write(json)
    }

    /// Reads a saved model.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let file = std::fs::File::open(path)?;
        let mut json = Vec::new();
        if file.metadata()?.len() > MAX_MODEL_BYTES {
            return Err(too_large());
        }
        file.take(MAX_MODEL_BYTES).read_to_end(&mut json)?;
        Self::from_json(json)
    }
}
