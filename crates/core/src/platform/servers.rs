//! The weights of each server.
//!
//! A server's weight is the first of these that exists:
//!
//! 1. the user's weight for that server;
//! 2. the user's shared weight;
//! 3. the estimate of the server's plugin;
//! 4. the default.

use super::id::PlatformId;
use super::profile::Profile;

#[derive(Clone)]
struct Server {
    platform: PlatformId,
    /// Its names in a profile. An earlier one wins.
    names: Vec<String>,
    estimated: Profile,
    /// All weights, as they hold for this server.
    profile: Profile,
}

/// Each change takes `shared`, the context's profile after that change.
#[derive(Clone, Default)]
pub(crate) struct ServerProfiles {
    /// The user's weights, without any default.
    given: Profile,
    servers: Vec<Server>,
}

impl ServerProfiles {
    pub fn add(&mut self, platform: PlatformId, names: Vec<String>, estimated: Profile, shared: &Profile) {
        self.servers.push(Server { platform, names, estimated, profile: Profile::default() });
        self.update(shared);
    }

    pub fn override_with(&mut self, given: Profile, shared: &Profile) {
        self.given.override_with(given);
        self.update(shared);
    }

    pub fn update(&mut self, shared: &Profile) {
        for server in &mut self.servers {
            server.profile = shared.clone();
            server.profile.override_with(server.estimated.clone());
            server.profile.override_with(self.given.clone());
            for own in server.names.iter().rev().filter_map(|name| self.given.server(name)) {
                server.profile.override_with(own.clone());
            }
        }
    }

    /// `None` unless `platform` is a server.
    pub fn of(&self, platform: &PlatformId) -> Option<&Profile> {
        self.servers.iter().find(|server| server.platform == *platform).map(|server| &server.profile)
    }
}
