use std::{fs, path::Path};

use atlas_protocol::Seq;
use uuid::Uuid;

use super::*;

const ID: ConversationId = ConversationId(Uuid::max());

fn frames() -> Vec<Frame> {
    let frame = |(body, seq): (&str, u64)| Frame {
        seq: Seq(seq),
        turn: None,
        from: Source::Agent,
        time: 0,
        body: body.into(),
    };
    ["one", "bad", "three"].into_iter().zip(1..).map(frame).collect()
}

fn sources(folder: &Path, mut at_the_bad_one: impl FnMut()) -> Vec<Source> {
    let mut read = Vec::new();
    Quarantine::open(folder.into()).unwrap().read("test", ID, &frames(), |frame| {
        if frame.body == b"bad" {
            at_the_bad_one();
        }
        read.push(frame.from);
        true
    });
    read
}

/// The folder as a server would leave it that crashed at the bad frame.
fn after_a_crash(folder: &Path) -> tempfile::TempDir {
    let (left, mut was_read) = (tempfile::tempdir().unwrap(), false);
    sources(folder, || {
        was_read = true;
        for file in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), left.path().join(file.file_name())).unwrap();
        }
    });
    assert!(was_read);
    left
}

#[test]
fn a_frame_that_panics_its_reader_becomes_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let read = sources(folder.path(), || panic!("a bug"));
    assert_eq!(read, [Source::Agent, Source::Atlas, Source::Agent]);
}

#[test]
fn a_small_frame_that_crashes_the_server_is_told_from_its_neighbours() {
    let fresh = tempfile::tempdir().unwrap();
    let left = (0..=FRAME_CRASHES).fold(fresh, |folder, _| after_a_crash(folder.path()));
    let read = sources(left.path(), || {});
    assert_eq!(read, [Source::Agent, Source::Atlas, Source::Agent]);
}

#[test]
fn crashes_are_forgotten_once_the_frame_has_been_read() {
    let fresh = tempfile::tempdir().unwrap();
    let left = (0..FRAME_CRASHES).fold(fresh, |folder, _| after_a_crash(folder.path()));
    assert_ne!(fs::read_dir(left.path()).unwrap().count(), 0);
    assert_eq!(sources(left.path(), || {}), [Source::Agent; 3]);
    assert_eq!(fs::read_dir(left.path()).unwrap().count(), 0);
}
