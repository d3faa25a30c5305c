//! The variables that an agent is started with.

use std::{collections::BTreeMap, path::Path};

use serde_json::{Value, json};

use super::Agent;

impl Agent {
    /// The variables of its config, and those of its preset that nobody else has set. `inherited`
    /// reads the server's own, and `folder` holds the preset's plugin.
    pub fn variables(
        &self,
        inherited: impl Fn(&str) -> Option<String>,
        folder: &Path,
    ) -> BTreeMap<String, String> {
        let mut variables = self.env.clone();
        let Some(preset) = self.preset else { return variables };
        let given = |name: &str| self.env.get(name).cloned().or_else(|| inherited(name));
        let for_key = preset.loading.key_variable.filter(|_| self.loads_with_key);
        for (name, value) in preset.variables.iter().copied().chain(for_key) {
            if given(name).is_none() {
                variables.insert(name.into(), value.into());
            }
        }
        if let Some(plugin) = &preset.plugin {
            let config = with_plugin(given(plugin.variable), &folder.join(plugin.file));
            variables.extend(config.map(|config| (plugin.variable.into(), config)));
        }
        variables
    }
}

/// A config that lists this plugin too, unless the given one is more than plain JSON.
fn with_plugin(config: Option<String>, plugin: &Path) -> Option<String> {
    let config = config.filter(|config| !config.is_empty());
    let mut config: Value = serde_json::from_str(config.as_deref().unwrap_or("{}")).ok()?;
    let plugins = config.as_object_mut()?.entry("plugin").or_insert(json!([]));
    plugins.as_array_mut()?.push(plugin.to_str()?.into());
    Some(config.to_string())
}

#[test]
fn a_users_own_variables_are_kept() {
    let variable = |preset, name: &str, own: Option<&str>| {
        let agent = Agent { preset: super::Preset::named(preset), ..Agent::default() };
        agent.variables(|_| own.map(Into::into), Path::new("/run")).remove(name)
    };
    assert_eq!(variable("gemini", "GEMINI_PTY_INFO", None).unwrap(), "child_process");
    assert_eq!(variable("gemini", "GEMINI_PTY_INFO", Some("")), None);
    let config = |own| variable("opencode", "OPENCODE_CONFIG_CONTENT", Some(own));
    let merged = config(r#"{"model": "mine", "plugin": ["own"]}"#).unwrap();
    assert_eq!(merged, r#"{"model":"mine","plugin":["own","/run/atlas.ts"]}"#);
    assert_eq!(config("{ /* a comment */ }"), None);
}
