//! The settings files under `deploy/`.

use eddyline::config::Config;

use crate::support::project;

#[test]
fn the_deployed_settings_load_and_guard_the_page() {
    for file in ["deploy/compose/eddyline.toml", "deploy/kubernetes/eddyline.toml"] {
        let config = Config::load(Some(&project(file))).unwrap();
        assert!(config.web.token.is_some(), "{file}");
    }
}
