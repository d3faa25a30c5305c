//! The pane beside a conversation, which is a sheet on a narrow screen.
