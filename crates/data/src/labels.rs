//! Class labels.

use std::{collections::HashMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::Problem;

/// The class of each row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    classes: Vec<String>,
    indices: Vec<usize>,
}

impl Labels {
    /// Labels from their names. `1`, `1.0` and `+1` are one class, and classes are put in numeric
    /// order if all are numbers, else in the order of their text. A code such as `007` is text,
    /// and so are `1.1` and `1.10` when both occur.
    pub(crate) fn from_names(names: &[String]) -> Result<Self, Problem> {
        let number = |name: &str| {
            let is_code = matches!(name.as_bytes(), [b'0', b'0'..=b'9', ..]);
            name.replace(',', ".").parse::<f64>().ok().filter(|x| x.abs() < 1e15 && !is_code)
        };
        let Some(numbers) = names.iter().map(|name| number(name)).collect::<Option<Vec<f64>>>()
        else {
            return Ok(Self::indexed(names, |a, b| a.cmp(b)));
        };
        let mut spellings = HashMap::new();
        let is_respelt = |(x, name): (&f64, &String)| {
            x.fract() != 0.0 && *spellings.entry(x.to_bits()).or_insert(name.len()) != name.len()
        };
        if numbers.iter().zip(names).any(is_respelt) {
            return Ok(Self::indexed(names, |a, b| a.cmp(b)));
        }
        let names: Vec<String> = numbers.iter().map(|x| (x + 0.0).to_string()).collect();
        let labels = Self::indexed(&names, |a, b| {
            number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0))
        });
        // Fractions that recur, such as ratings in half stars or temperatures, are still classes.
        let is_continuous = match labels.classes.len() {
            classes if classes > names.len() / 3 => true,
            0..=20 => false,
            21..=100 => labels.counts().contains(&1),
            _ => true,
        };
        match numbers.iter().find(|x| x.fract() != 0.0) {
            Some(fraction) if is_continuous => Err(Problem::ContinuousLabel(fraction.to_string())),
            _ => Ok(labels),
        }
    }

    fn indexed(names: &[String], order: impl Fn(&str, &str) -> std::cmp::Ordering) -> Self {
        let mut index: HashMap<&str, usize> = names.iter().map(|name| (name.as_str(), 0)).collect();
        let mut classes: Vec<&str> = index.keys().copied().collect();
        classes.sort_by(|a, b| order(a, b));
        index.extend(classes.iter().copied().zip(0..));
        Self {
            indices: names.iter().map(|name| index[name.as_str()]).collect(),
            classes: classes.into_iter().map(String::from).collect(),
        }
    }

    /// The names of the classes that occur.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// For each row, the position of its class in [`classes`](Self::classes).
    pub fn indices(&self) -> &[usize] {
        &self.indices
    }

    /// The name of each row's class.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.indices.iter().map(|&class| self.classes[class].as_str())
    }

    /// The number of rows in each class.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.classes.len()];
        self.indices.iter().for_each(|&class| counts[class] += 1);
        counts
    }

    pub(crate) fn select(&self, rows: &[usize]) -> Self {
        let mut present: Vec<usize> = rows.iter().map(|&row| self.indices[row]).collect();
        present.sort_unstable();
        present.dedup();
        Self {
            indices: rows
                .iter()
                .map(|&row| present.partition_point(|&class| class < self.indices[row]))
                .collect(),
            classes: present.into_iter().map(|class| self.classes[class].clone()).collect(),
        }
    }

    pub(crate) fn grouped(&self, grouping: &Grouping) -> Result<Self, Problem> {
        let group =
            |class: &String| grouping.group(class).ok_or_else(|| Problem::Ungrouped(class.clone()));
        let groups = self.classes.iter().map(group).collect::<Result<Vec<&str>, _>>()?;
        Self::from_names(
            &self.indices.iter().map(|&class| groups[class].to_owned()).collect::<Vec<_>>(),
        )
    }
}

/// A merging of classes, written `parity` or as in `small=0,1,2/large=3,4`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum Grouping {
    /// Whole numbers become `even` and `odd`.
    Parity,
    /// Each group's name, and the classes in it.
    Listed(Vec<(String, Vec<String>)>),
}

impl Grouping {
    fn group(&self, class: &str) -> Option<&str> {
        match self {
            Self::Parity => {
                class.parse::<i64>().ok().map(|n| if n % 2 == 0 { "even" } else { "odd" })
            }
            Self::Listed(groups) => groups
                .iter()
                .find(|(_, members)| members.iter().any(|member| member == class))
                .map(|(name, _)| name.as_str()),
        }
    }
}

impl FromStr for Grouping {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "parity" {
            return Ok(Self::Parity);
        }
        let group = |group: &str| {
            let (name, members) = group.split_once('=')?;
            Some((
                name.trim().to_owned(),
                members.split(',').map(|class| class.trim().to_owned()).collect(),
            ))
        };
        let groups = text.split('/').map(group).collect::<Option<_>>();
        groups.map(Self::Listed).ok_or("write `parity`, or groups as in `small=0,1,2/large=3,4`")
    }
}

impl fmt::Display for Grouping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Listed(groups) = self else { return f.write_str("parity") };
        let groups = groups.iter().map(|(name, members)| format!("{name}={}", members.join(",")));
        f.write_str(&groups.collect::<Vec<_>>().join("/"))
    }
}

impl TryFrom<String> for Grouping {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Grouping> for String {
    fn from(grouping: Grouping) -> Self {
        grouping.to_string()
    }
}
