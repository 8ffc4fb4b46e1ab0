//! What every struct of settings shares: reading a file, listing what is set, and merging.

use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::error::{Error, Result};

pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = std::fs::read_to_string(path).map_err(Error::io(path))?;
    toml::from_str(&text).map_err(|error| Error::Config {
        path: path.into(),
        cause: error.to_string().trim_end().into(),
    })
}

/// The settings that are set, by key.
pub fn entries(settings: &impl Serialize) -> Map<String, Value> {
    let Ok(Value::Object(mut entries)) = serde_json::to_value(settings) else { return Map::new() };
    entries.retain(|_, value| !value.is_null());
    entries
}

/// Serialises those alone.
pub fn only_set<S: Serializer>(settings: &impl Serialize, target: S) -> Result<S::Ok, S::Error> {
    entries(settings).serialize(target)
}

/// Goes through TOML, which unlike JSON keeps a NaN for the checks to refuse.
pub fn overlay<T: Serialize + DeserializeOwned>(top: &T, bottom: &T) -> Result<T> {
    let refuse = |cause: String| Error::Config { path: "settings".into(), cause };
    let mut table = toml::Table::try_from(bottom).map_err(|error| refuse(error.to_string()))?;
    table.extend(toml::Table::try_from(top).map_err(|error| refuse(error.to_string()))?);
    table.try_into().map_err(|error| refuse(error.to_string()))
}

pub fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    source: D,
) -> Result<Option<Vec<T>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a number or a list of numbers")]
    enum Given<T> {
        One(T),
        Many(Vec<T>),
    }
    Ok(Option::deserialize(source)?.map(|given| match given {
        Given::One(value) => vec![value],
        Given::Many(values) => values,
    }))
}

/// Parses a flag's value as one of an enum's variants, which its help then lists.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub fn choice<T>() -> impl clap::builder::TypedValueParser<Value = T>
where
    T: strum::VariantNames
        + std::str::FromStr<Err = strum::ParseError>
        + Clone
        + Send
        + Sync
        + 'static,
{
    use clap::builder::{PossibleValuesParser, TypedValueParser};
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}
