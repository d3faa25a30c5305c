//! The session's modes and options: following them, setting them, and restoring them in a new run.

use atlas_acp::{ConfigOptions, LogLine, OptionChoice, SessionUpdate};
use atlas_model::commit::Change;
use atlas_protocol::{Error, Usage};

use super::{
    Machine,
    state::{Choices, ControlRequest, Phase},
};

impl Machine {
    pub(super) fn on_session_update(&mut self, about: Option<&str>, update: SessionUpdate) {
        // Until a session is open, its id may not be known.
        if self.ready_run().is_some() && about.is_some_and(|about| about != self.session_id()) {
            return;
        }
        match update {
            SessionUpdate::Mode(mode) => self.choices_changed(Some(mode), None),
            SessionUpdate::ConfigOptions(options) => self.choices_changed(None, Some(options)),
            SessionUpdate::Commands(commands) => {
                self.config.commands = commands;
                self.show_controls();
                self.commands_announced();
            }
            SessionUpdate::Usage(usage) => {
                let kept = &mut self.state.session.usage;
                let cost = usage.cost.or_else(|| kept.take()?.cost);
                *kept = Some(Usage { cost, ..usage });
            }
            SessionUpdate::Cursor(cursor) => self.set_cursor(cursor),
            // Before a prompt it can only be a placeholder.
            SessionUpdate::Title(_) if !self.state.session.prompted => {}
            SessionUpdate::Title(title) => self.effects.changes.push(Change::Title(title)),
        }
    }

    pub(super) fn follow_announced_mode(&mut self, line: &LogLine) {
        let believed = self.setup.agent.preset.map_or(&[][..], |preset| preset.announced_modes);
        let is_heard = !believed.is_empty() && self.ready_run().is_some();
        let mode = is_heard.then(|| line.announced_mode()).flatten();
        if mode.as_deref().is_some_and(|mode| believed.contains(&mode)) {
            self.choices_changed(mode, None);
        }
    }

    /// Takes in the agent's mode and options. Until the run is ready it has the agent's defaults,
    /// which must not replace the session's own.
    pub(super) fn choices_changed(&mut self, mode: Option<String>, options: Option<ConfigOptions>) {
        let state = &mut *self.state;
        let Some(run) = &mut state.run else { return };
        let (choices, has_options) = (&mut run.choices, options.is_some());
        if let Some(ConfigOptions { chosen, offered, .. }) = options {
            (choices.options, self.config.options) = (chosen, offered);
        }
        // An agent may report a change of mode in only one of the two ways.
        if let Some((mirror, modes)) = self.config.mirror().zip(self.config.modes.as_ref())
            && let Some(chosen) = choices.options.iter_mut().find(|it| it.id == mirror.id)
        {
            if has_options && OptionChoice::of(modes, &chosen.text()).is_some() {
                choices.mode = Some(chosen.text());
            } else if let Some(choice) =
                mode.as_ref().and_then(|mode| OptionChoice::of(mirror, mode))
            {
                *chosen = choice;
            }
        }
        choices.mode = mode.or(choices.mode.take());
        if matches!(run.phase, Phase::Ready) {
            let kept = &mut state.session.choices;
            kept.mode = choices.mode.clone().or(kept.mode.take());
            kept.model.clone_from(&choices.model);
            if !choices.options.is_empty() {
                kept.options.clone_from(&choices.options);
            }
        }
        self.show_controls();
    }

    /// Stores the controls if they have changed, with the session's own choices as their values.
    fn show_controls(&mut self) {
        let kept = &self.state.session.choices;
        if let Some((modes, mode)) = self.config.modes.as_mut().zip(kept.mode.as_ref()) {
            modes.value.clone_from(mode);
        }
        if let Some((models, model)) = self.config.models.as_mut().zip(kept.model.as_ref()) {
            models.value.clone_from(model);
        }
        for option in &mut self.config.options {
            if let Some(choice) = kept.options.iter().find(|choice| choice.id == option.id) {
                option.value = choice.text();
            }
        }
        let digest = atlas_model::digest(&self.config);
        if self.state.session.controls.replace(digest) != Some(digest) {
            self.effects.changes.retain(|change| !matches!(change, Change::Controls(_)));
            self.effects.changes.push(Change::Controls(atlas_model::json(&self.config)));
        }
    }

    /// The choices that a new run has to be given. They are decided at once, because restoring an
    /// option may move the mode.
    pub(super) fn choices_to_restore(&self) -> Choices {
        let mut wanted = self.state.session.choices.clone();
        wanted.mode.take_if(|mode| {
            self.config.mirror().is_some_and(|mirror| OptionChoice::of(mirror, mode).is_some())
                || self.state.run.iter().any(|run| run.choices.mode.as_ref() == Some(mode))
        });
        let current = self.state.run.as_ref().and_then(|run| run.choices.model.as_ref());
        wanted.model.take_if(|model| current.is_none_or(|current| current == model));
        wanted
    }

    /// Restores one choice at a time, since one may change what the others can be.
    pub(super) fn restore(&mut self, mut left: Choices) {
        let Some(run) = &self.state.run else { return };
        let differing =
            left.options.iter().position(|choice| !run.choices.options.contains(choice));
        let choice = differing.and_then(|index| left.options.drain(..=index).next_back());
        let (what, control_request) = if let Some(choice) = choice {
            (format!("the option {choice}"), ControlRequest::Option(choice))
        } else if let Some(model) = left.model.take() {
            left.options.clear();
            (format!("the model {model:?}"), ControlRequest::Model(model))
        } else if let Some(mode) = left.mode.take() {
            left.options.clear();
            (format!("the mode {mode:?}"), ControlRequest::Mode(mode))
        } else {
            return self.ready();
        };
        let request = self.send_control_request(control_request);
        self.enter(Phase::Restoring { request, what, left });
    }

    /// Refuses what a sleeping agent is known not to offer, so that it is not woken for that.
    pub fn check_setting(&self, setting: &str, value: &str) -> Result<(), Error> {
        let known = self.state.session.controls.is_some() && self.state.run.is_none();
        if known { self.control_request_for(setting, value).map(drop) } else { Ok(()) }
    }

    /// Asks a ready agent for the value, and gives the request whose outcome will tell.
    pub fn configure(&mut self, setting: &str, value: &str) -> Result<u64, Error> {
        self.keep_awake();
        self.control_request_for(setting, value)
            .map(|control_request| self.send_control_request(control_request))
    }

    fn control_request_for(&self, id: &str, value: &str) -> Result<ControlRequest, Error> {
        let modes = self.config.plain_modes().filter(|modes| modes.id == id);
        let models = self.config.models.as_ref().filter(|models| models.id == id);
        let option = self.config.options.iter().find(|option| option.id == id);
        let setting = (modes.or(models).or(option))
            .ok_or_else(|| Error::bad_request(format!("The agent has no setting “{id:.100}”.")))?;
        let choice = OptionChoice::of(setting, value).ok_or_else(|| {
            Error::bad_request(format!("{} cannot be set to “{value:.100}”.", setting.name))
        })?;
        Ok(if modes.is_some() {
            ControlRequest::Mode(value.into())
        } else if models.is_some() {
            ControlRequest::Model(value.into())
        } else {
            ControlRequest::Option(choice)
        })
    }
}
