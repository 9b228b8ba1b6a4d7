//! How each platform runs the spatial operators, a folder for each.

#[cfg(feature = "cluster")]
mod ballista;
#[cfg(feature = "datafusion")]
mod datafusion;
#[cfg(any(feature = "local", feature = "datafusion"))]
mod in_process;
#[cfg(feature = "local")]
mod local;
#[cfg(feature = "postgis")]
mod postgis;

use kelir_core::PlatformId;
use kelir_core::plugin::Registry;

#[allow(unused_variables, reason = "a build may have no platform's feature")]
pub(crate) fn register(registry: &mut Registry, only: Option<&PlatformId>) {
    let wanted = |platform: PlatformId| only.is_none_or(|only| platform.includes(only));
    #[cfg(any(feature = "local", feature = "datafusion"))]
    registry.add_mapping(in_process::MissingKernels);
    #[cfg(feature = "local")]
    if wanted(kelir_platform_local::Local::ID) {
        registry.add_mapping(local::OnLocal);
    }
    #[cfg(feature = "datafusion")]
    if wanted(kelir_platform_datafusion::DataFusion::ID) {
        registry.add_mapping(datafusion::OnDataFusion);
    }
    #[cfg(feature = "cluster")]
    if only.is_none_or(|only| only.includes(&kelir_platform_datafusion::cluster::Cluster::platform())) {
        ballista::register(registry);
    }
    #[cfg(feature = "postgis")]
    if wanted(kelir_platform_postgis::PostGis::ID) {
        postgis::register(registry, only.cloned());
    }
}
