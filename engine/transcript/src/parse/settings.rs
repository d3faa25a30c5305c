//! Notices when the mode or the model changes, whoever changed it.

use std::collections::BTreeMap;

use atlas_acp::{ConfigOptions, MODE_PREFIX, RequestId, SessionInfo, SessionUpdate};
use atlas_protocol::headline;
use serde::{Deserialize, Serialize};

use super::Notice;

const MOST_MODES: usize = 32;

#[derive(Default, Serialize, Deserialize)]
pub struct Settings {
    /// The mode and the model, by category.
    values: BTreeMap<String, String>,
    /// The names of the modes, by id.
    modes: BTreeMap<String, String>,
    /// The id of Atlas's request for a change, and the option or the mode that it names.
    asked: Option<(RequestId, String)>,
    /// The same for a model that is no option.
    #[serde(default)]
    asked_model: Option<(RequestId, String)>,
}

impl Settings {
    pub fn ask(&mut self, id: RequestId, named: &str) {
        self.asked = Some((id, short(named)));
    }

    pub fn ask_for_model(&mut self, id: RequestId, model: &str) {
        self.asked_model = Some((id, short(model)));
    }

    pub fn forget_request(&mut self) {
        (self.asked, self.asked_model) = (None, None);
    }

    /// Takes in a response, which has no `session` if it is an error. What a session opens with is
    /// no change, since after a resume Atlas puts back what was set.
    pub fn answered(&mut self, id: &RequestId, session: Option<SessionInfo>) -> Option<Notice> {
        let asked = self.asked.take_if(|(asked, _)| asked == id);
        let asked_model = self.asked_model.take_if(|(asked, _)| asked == id);
        let SessionInfo { modes, models, options, .. } = session?;
        if let Some((_, model)) = asked_model {
            return self.change(vec![("Model", model.clone(), model)]);
        }
        if let Some((_, named)) = asked {
            return match options {
                Some(options) => self.change(chosen(&options, Some(&named))),
                None if self.modes.contains_key(&named) => self.mode(named),
                None => None,
            };
        }
        if let Some(modes) = modes {
            let offered = modes.values.iter().take(MOST_MODES);
            self.modes = offered.map(|mode| (short(&mode.value), short(&mode.name))).collect();
            self.values.entry("Mode".into()).or_insert(short(&modes.value));
        }
        if let Some(models) = models {
            self.values.entry("Model".into()).or_insert(short(&models.value));
        }
        for (category, value, _) in chosen(&options?, None) {
            self.values.entry(category.into()).or_insert(value);
        }
        None
    }

    pub fn updated(&mut self, update: SessionUpdate) -> Option<Notice> {
        match update {
            SessionUpdate::Mode(mode) => self.mode(short(&mode)),
            SessionUpdate::ConfigOptions(options) => {
                // While settings are put back one by one, the others still have their defaults.
                let only = self.asked.as_ref().map(|(_, named)| &**named);
                self.change(chosen(&options, only))
            }
            _ => None,
        }
    }

    /// The mode that a chunk of an answer names, in Gemini's manner.
    pub fn mode_in(&self, chunk: &str) -> Option<String> {
        let id = chunk.strip_prefix(MODE_PREFIX)?;
        self.modes.contains_key(id).then(|| id.into())
    }

    pub fn mode(&mut self, id: String) -> Option<Notice> {
        let name = self.modes.get(&id).unwrap_or(&id).clone();
        self.change(vec![("Mode", id, name)])
    }

    fn change(&mut self, chosen: Vec<(&str, String, String)>) -> Option<Notice> {
        let changed = chosen.into_iter().filter_map(|(category, value, name)| {
            let before = self.values.insert(category.into(), value.clone())?;
            (before != value).then(|| format!("{category} changed to {name}"))
        });
        let words = changed.collect::<Vec<_>>().join(" · ");
        (!words.is_empty()).then(|| Notice::new("info", "", &words))
    }
}

fn short(text: &str) -> String {
    headline(text, 200)
}

/// The category, value and name of the mode and of the model, or of `only` that option.
fn chosen(options: &ConfigOptions, only: Option<&str>) -> Vec<(&'static str, String, String)> {
    let read = |(category, label)| {
        // An offered option without values is a switch.
        let lists = options.offered.iter().filter(|option| !option.values.is_empty());
        let option = lists.chain(&options.fixed).find(|option| option.category == category)?;
        let offered = option.values.iter().find(|it| it.value == option.value);
        let name = offered.map_or(&option.value, |it| &it.name);
        let counts = only.is_none_or(|only| option.id == only);
        counts.then(|| (label, short(&option.value), short(name)))
    };
    [("mode", "Mode"), ("model", "Model")].into_iter().filter_map(read).collect()
}
