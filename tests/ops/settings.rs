//! Settings, and the files of them under `deploy/`.

use eddyline::config::Config;

use crate::support::{eddyline, project};

#[test]
fn the_deployed_settings_load_and_guard_the_page() {
    for file in ["deploy/compose/eddyline.toml", "deploy/kubernetes/eddyline.toml"] {
        let config = Config::load(Some(&project(file))).unwrap();
        assert!(config.web.token.is_some(), "{file}");
    }
}

#[test]
fn no_credential_of_kafka_is_taken_as_plain_text() {
    for key in [
        "ssl.key.password",
        "ssl.key.pem",
        "ssl.keystore.password",
        "sasl.password",
        "sasl.oauthbearer.config",
        "sasl.oauthbearer.client.secret",
        "sasl.oauthbearer.client.credentials.client.secret",
        "sasl.oauthbearer.assertion.private.key.passphrase",
        "sasl.oauthbearer.assertion.private.key.pem",
    ] {
        let config: Config = toml::from_str(&format!("[kafka.client]\n'{key}' = 'x'")).unwrap();
        let error = config.kafka.client_options().expect_err(key);
        assert!(error.to_string().contains("is a secret"), "{key}");
    }
}

#[test]
fn the_help_of_run_gives_the_default_step() {
    let help = eddyline().args(["run", "--help"]).output().unwrap().stdout;
    let default = format!("3mo [default: {}]", Config::default().engine.step);
    let help = String::from_utf8(help).unwrap();
    assert!(help.split_whitespace().collect::<Vec<_>>().join(" ").contains(&default), "{help}");
}
