//! `eddyline feed`, from files and from real servers on loopback.

#[allow(dead_code)]
mod dovecot;

#[test]
fn dovecot_keeps_mail_across_a_restart() {
    let Some(mut server) = dovecot::Dovecot::start() else { return };
    server.deliver("INBOX", ["From: ana@example.org\n\nHello\n"; 2]);
    server.restart();
    assert!(server.commands(&["EXAMINE INBOX"]).contains("* 2 EXISTS"));
}
