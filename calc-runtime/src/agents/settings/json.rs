//! Editing JSON settings so that comments, order and layout survive.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

/// What is wrong with a file, starting with its line.
pub(crate) type Fault = String;

pub(crate) struct Settings {
    text: String,
    root: CstRootNode,
}

impl Settings {
    pub fn parse(text: &str) -> Result<Self, Fault> {
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let root = CstRootNode::parse(text, &options)
            .map_err(|cause| format!("line {}: {}", cause.line_display(), cause.kind()))?;
        Ok(Self { text: text.to_owned(), root })
    }

    pub fn fault(&self, key: &str, what: &str) -> Fault {
        let line = self.text.lines().position(|line| line.contains(&format!("\"{key}\"")));
        format!("line {}: `{key}` {what}", line.unwrap_or(0) + 1)
    }

    /// The object at a path of keys, if there is one.
    pub fn object(&self, path: &[&str]) -> Option<CstObject> {
        path.iter().try_fold(self.root.object_value()?, |object, key| object.object_value(key))
    }

    pub fn object_or_new(&self, path: &[&str]) -> Result<CstObject, Fault> {
        let top = self.root.object_value_or_create().ok_or("line 1: this is not a JSON object")?;
        path.iter().try_fold(top, |object, key| {
            self.check_single(&object, key)?;
            object.object_value_or_create(key).ok_or_else(|| self.fault(key, "is not an object"))
        })
    }

    pub fn list_or_new(&self, path: &[&str], key: &str) -> Result<CstArray, Fault> {
        let object = self.object_or_new(path)?;
        self.check_single(&object, key)?;
        object.array_value_or_create(key).ok_or_else(|| self.fault(key, "is not a list"))
    }

    /// The CLI would read the last of two equal keys, and so miss what was added to the first.
    fn check_single(&self, object: &CstObject, key: &str) -> Result<(), Fault> {
        let named = object
            .properties()
            .into_iter()
            .filter(|one| one.decoded_name().as_deref() == Some(key));
        if named.count() > 1 { Err(self.fault(key, "is there twice")) } else { Ok(()) }
    }

    /// Removes what is at the path if it is empty, and then whatever that leaves empty above it.
    pub fn prune(&self, path: &[&str]) {
        let Some((key, above)) = path.split_last() else { return };
        let Some(property) = self.object(above).and_then(|object| object.get(key)) else { return };
        let text: String = property.value().iter().map(ToString::to_string).collect();
        if matches!(&*text.split_whitespace().collect::<String>(), "{}" | "[]") {
            property.remove();
            self.prune(above);
        }
    }

    pub fn into_text(self) -> String {
        self.root.to_string()
    }
}

pub(crate) fn value_of(node: &CstNode) -> Value {
    node.to_serde_value().unwrap_or_default()
}

pub(crate) fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(value) => CstInputValue::Number(value.to_string()),
        Value::String(value) => CstInputValue::String(value.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            let mut fields: Vec<_> =
                fields.iter().map(|(key, value)| (key.clone(), input(value))).collect();
            // In the order that people write them in, whatever order the map keeps.
            fields.sort_by_key(|(key, _)| {
                (!matches!(&**key, "matcher" | "type"), key != "command", key.clone())
            });
            CstInputValue::Object(fields)
        }
    }
}
