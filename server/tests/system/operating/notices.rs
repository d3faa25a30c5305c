//! The licence notices that go into the archive.

use std::process::Command;

use atlas_testkit::binary;

#[test]
fn they_cover_all_that_is_linked_and_tell_nothing_of_this_machine() {
    let checkout = env!("CARGO_MANIFEST_DIR").strip_suffix("/server").unwrap();
    let output = Command::new(format!("{checkout}/scripts/notices")).arg(binary("atlas")).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let notices = String::from_utf8(output.stdout).unwrap();
    for (part, expected) in [
        ("======== axum v", true),
        ("======== gloo-timers v", true),
        ("--- oniguruma/COPYING\n\nOniguruma LICENSE", true),
        ("--- syntaxes/", true),
        ("The Rust Project Developers", true),
        ("======== atlas", false),
        ("======== reqwest v", false),
        (&format!("{checkout}/server"), false),
        ("/registry/src/", false),
    ] {
        assert_eq!(notices.contains(part), expected, "{part}");
    }
}
