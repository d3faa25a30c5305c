//! Notices when the mode or the model changes, whoever changed it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Remark, headline,
    json::{items, text},
};

const MOST_MODES: usize = 32;

#[derive(Default, Serialize, Deserialize)]
pub struct Settings {
    /// By category.
    values: BTreeMap<String, String>,
    /// The names of the modes, by id.
    modes: BTreeMap<String, String>,
    /// The id of Atlas's request for a change, and the option or the mode that it names.
    asked: Option<(String, String)>,
}

impl Settings {
    pub fn ask(&mut self, id: String, params: &Value) {
        let named = params.get("configId").unwrap_or(&params["modeId"]);
        self.asked = Some((id, short(named)));
    }

    pub fn forget_request(&mut self) {
        self.asked = None;
    }

    /// What a session opens with is no change. After a resume, Atlas puts back what was set.
    pub fn answered(&mut self, id: &str, result: &Value) -> Option<Remark> {
        if let Some((_, named)) = self.asked.take_if(|(asked, _)| asked == id) {
            return match result.get("configOptions") {
                Some(options) => self.change(chosen(options, Some(&named))),
                None if result.is_object() && self.modes.contains_key(&named) => self.mode(named),
                None => None,
            };
        }
        if let Some(modes) = result["modes"]["availableModes"].as_array() {
            let named = |mode: &Value| (short(&mode["id"]), short(&mode["name"]));
            self.modes = modes.iter().take(MOST_MODES).map(named).collect();
            self.values.entry("Mode".into()).or_insert(short(&result["modes"]["currentModeId"]));
        }
        for (category, value, _) in chosen(&result["configOptions"], None) {
            self.values.entry(category.into()).or_insert(value);
        }
        None
    }

    pub fn updated(&mut self, update: &Value) -> Option<Remark> {
        match update.get("currentModeId") {
            Some(mode) => self.mode(short(mode)),
            None => {
                // While settings are put back one by one, the others still have their defaults.
                let only = self.asked.as_ref().map(|(_, named)| &**named);
                self.change(chosen(&update["configOptions"], only))
            }
        }
    }

    fn mode(&mut self, id: String) -> Option<Remark> {
        let name = self.modes.get(&id).unwrap_or(&id).clone();
        self.change(vec![("Mode", id, name)])
    }

    fn change(&mut self, chosen: Vec<(&str, String, String)>) -> Option<Remark> {
        let changed = chosen.into_iter().filter_map(|(category, value, name)| {
            let before = self.values.insert(category.into(), value.clone())?;
            (before != value).then(|| format!("{category} changed to {name}"))
        });
        let words = changed.collect::<Vec<_>>().join(" · ");
        (!words.is_empty()).then(|| Remark::new("info", "", &words))
    }
}

fn short(value: &Value) -> String {
    headline(text(value), 200)
}

/// The category, value and name of the mode and of the model, or of `only` that option.
fn chosen(options: &Value, only: Option<&str>) -> Vec<(&'static str, String, String)> {
    let read = |(category, label)| {
        let option = items(options).iter().find(|option| option["category"] == category)?;
        let value = &option["currentValue"];
        let grouped = items(&option["options"]).iter().flat_map(|group| items(&group["options"]));
        let mut offered = items(&option["options"]).iter().chain(grouped);
        let name = offered.find(|it| it["value"] == *value).map_or(value, |it| &it["name"]);
        let counts = only.is_none_or(|only| option["id"] == only);
        counts.then(|| (label, short(value), short(name)))
    };
    [("mode", "Mode"), ("model", "Model")].into_iter().filter_map(read).collect()
}
